# scrontab keeps a table of jobs that recur, and only it may change them.
try scrontab -l
echo ScronParameters=enable,explicit_scancel | as root tee -a /etc/slurm/slurm.conf >/dev/null
as root scontrol reconfigure
try scrontab -l
cat >table <<'END'
# comment
DIR=/srv/work
WORDS="a b"
#SCRON -p debug -J first
#SCRON -t 5
0 3 29 2 * $DIR/x $WORDS $NOPE > out # tail

30 4 29 feb *   echo  hi there
END
try scrontab table
scrontab -l
squeue -h -S i -o '%i|%j|%P|%T|%r|%l|%Z'
squeue -h -S i -o %S | cut -c 6-
scontrol show job 1 | grep -o 'CronJob.*'
scontrol write batch_script 1 -
try scontrol update job 1 timelimit=3
try scontrol hold 1
scancel 1 2>&1
try scancel --cron 1
scrontab -l
for line in '61 * * * * x' '* * * * *' '@often x' '5-2 * * * * x' '0 0 30 2 * x' '*/0 * * * * x' \
    '#SCRON -a 1-3\n@daily x' '#SCRON -p nope\n@daily x'; do
    echo -e "$line" | scrontab - 2>/dev/null
    echo "exit $?"
done
try scrontab -u bob -l
try scrontab -u nobody-at-all -l
as root scrontab -u alice -l | head -n 2
try scrontab missing
echo '0 0 29 2 * other' | scrontab
squeue -h -S i -o '%j|%T'
try scrontab -r
try scrontab -l
squeue -h
