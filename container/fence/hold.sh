# Loads a firewall (the arguments are nft's), then keeps the network namespace alive.
set -e
nft "$@"
trap exit TERM
sleep infinity &
wait
