# What the Prolog and Epilog are told, which nodes run them, and the order of a pattern's scripts.
#conf Prolog=/srv/work/prolog.d/*
#conf Epilog=/srv/work/epilog
hook() { printf '#!/bin/sh\n%s\n' "$2" | as root install -D /dev/stdin "$1"; }
install -m 666 /dev/null order
hook prolog.d/10 'echo 10 $SLURM_JOB_ID $SLURMD_NODENAME >>/srv/work/order'
hook prolog.d/20 'echo 20 $SLURM_JOB_ID $SLURMD_NODENAME >>/srv/work/order
/usr/bin/env >/srv/work/prolog.$SLURM_JOB_ID.$SLURMD_NODENAME'
hook epilog '/usr/bin/env >/srv/work/epilog.$SLURM_JOB_ID.$SLURMD_NODENAME'
sbatch -Q -p gpu -N2 --gres=gpu:1 -t 5 -C amd --comment=hello --wrap 'exit 3'
wait_empty
sbatch -Q -p debug -N2 --wrap 'srun true'
wait_empty
cat order
ls prolog.[12].* epilog.*
for file in prolog.1.n3 epilog.1.n3; do
    echo "== $file"
    grep -v '^PWD=' $file | sed -E 's/_TIME=[0-9]+/_TIME=N/' | sort
done
