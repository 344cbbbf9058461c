# strigger sets, lists and clears programs, which run after events as the user who set them.
#conf SlurmctldParameters=allow_user_triggers
install /dev/stdin note <<'END'
#!/bin/sh
echo "$(id -un) $*" >>/srv/work/noted
END
install -m 666 /dev/null noted
note=$PWD/note
job=$(sbatch --parsable -H --wrap true)
try strigger
try strigger --set -p "$note"
try strigger --set --down
try strigger --set --down -p note
try strigger --set --down -p /missing
try strigger --set --fini -p "$note"
try strigger --set --fini -j 999 -p "$note"
try strigger --set --down --node=nope -p "$note"
try strigger --set --time -j "$job" -o 99999 -p "$note"
try strigger --clear
try strigger --clear -i 77
try strigger --clear -Q -i 77
strigger --set --fini -j "$job" -p "$note ended"
try strigger --set --fini -j "$job" -p "$note ended"
for options in '--down --node=n[1-2] --flags=perm' --drained '--idle -o 9000' '--up --fail' -a -g -h; do
    # shellcheck disable=SC2086
    as root strigger --set $options -p "$note root"
done
strigger --get
strigger --get -N --down
strigger --get -N --user=alice
strigger --get -N --node
try strigger --clear -i 2
for id in 3 4 5 6 7 8; do as root strigger --clear -i "$id"; done
as root scontrol update node='n[2-3]' state=down reason=test
scancel "$job"
until_true prints 2 grep -c . noted
sort noted
strigger --get -N --down
