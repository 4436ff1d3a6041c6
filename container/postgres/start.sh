# Runs the Compose file's database. The first start makes it, its certificate and its roles, and
# leaves each role's password in a volume of its own, so that a service mounts only the one it needs.
set -eu
PATH="$PATH:$(ls -d /usr/lib/postgresql/*/bin | tail -n 1)"
data=/var/lib/judgefetch/data
umask 077

if [ ! -d "$data" ]; then
    new="$data.new"  # So that a first start which is cut short begins again.
    rm -rf "$new"
    initdb --no-locale --encoding UTF8 --data-checksums --auth peer "$new" >/dev/null
    printf 'local all all peer\nhostssl ledger all all scram-sha-256\n' >"$new/pg_hba.conf"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
        -subj /CN=ledger -addext subjectAltName=DNS:ledger \
        -keyout "$new/server.key" -out "$new/server.crt" 2>/dev/null
    pg_ctl -D "$new" -o "-k /tmp -h ''" --silent start
    createdb -h /tmp ledger
    psql="psql -h /tmp --quiet --set ON_ERROR_STOP=1 ledger"
    $psql --file /etc/ledger/roles.sql
    for role in owner writer reader; do
        password=$(openssl rand -hex 24)
        echo "ALTER ROLE judgefetch_$role PASSWORD '$password'" | $psql
        echo "ledger:*:ledger:judgefetch_$role:$password" >"/var/lib/ledger-role/$role/pgpass"
        cp "$new/server.crt" "/var/lib/ledger-role/$role/ca.pem"
    done
    pg_ctl -D "$new" --silent stop
    mv "$new" "$data"
fi
exec postgres -D "$data" -k /tmp -h '*' -c ssl=on
