# every.sh SECONDS COMMAND...: Compose has no scheduler. A run that fails does not stop the next.
trap exit TERM
seconds=$1
shift
while true; do
    "$@" &
    wait
    sleep "$seconds" &
    wait
done
