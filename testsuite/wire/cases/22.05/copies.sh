# srun --bcast and sbcast: one block and several, forwarded, and what is refused.
#conf TreeWidth=1
printf '#!/bin/sh\necho $SLURMD_NODENAME runs ${0%%%%_[0-9]*}\n' >program
chmod 750 program
mkdir place
srun -Q -N 4 --bcast="$PWD/copy" ./program | sort
stat -c '%a %U' copy
srun -Q -w n2 --bcast ./program
srun -Q -w n3 --bcast="$PWD/place/" ./program
head -c 3000001 /dev/urandom >long
touch -d 2020-01-01 long
cat >job.sh <<'EOF2'
sbcast -p -s 1M long "$PWD/sent" && cmp long sent && date -r sent +%F
sbcast program "$PWD/sent" 2>&1
cmp long sent && echo kept
sbcast -f program "$PWD/sent" && cmp program sent && echo replaced
sbcast -s 1M long /etc/sent 2>&1
as bob sbcast program "$PWD/bobs" &>/dev/null || echo refused
test -e bobs || echo absent
EOF2
salloc -Q -w n1 bash job.sh
