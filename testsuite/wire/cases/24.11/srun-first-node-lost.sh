# A step's first machine falls silent, and is then set down. srun ends, and so do the other tasks.
cat >task.sh <<'EOF'
echo $$ >"task.$SLURMD_NODENAME"
echo $PPID >"parent.$SLURMD_NODENAME"
exec sleep 300
EOF
# lose FIRST OTHER: everything of the first node's stops, with its connections open.
lose() {
    until_true test -s "parent.$1" -a -s "parent.$2"
    as root kill -STOP $(cat "parent.$1") $(pgrep -x crane-liaison) $(pgrep -f -- "-N $1")
    as root scontrol update NodeName="$1" State=DOWN Reason=lost
    sinfo -h -n "$1" -p batch -o %t | tr -d '*'
    until_true test ! -e "/proc/$(cat "task.$2")" && echo the other task ended
    rm parent.*
}
srun -Q -w 'n[1-2]' sh task.sh 2>log &
lose n1 n2
wait $! || echo srun failed
grep -o 'Node failure on n1' log | uniq

sbatch -Q -k -w 'n[2-4]' -o log --wrap 'srun -N 2 -w "n[3-4]" sh task.sh || echo srun failed'
lose n3 n4
until_true grep -q 'srun failed' log
grep -e 'Node failure' -e 'task 1' -e 'srun failed' log | sort
