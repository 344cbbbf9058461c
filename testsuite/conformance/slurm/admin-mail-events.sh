# Mail about arrays, signals, dependencies, cancellations and requeues, with MailProg's variables.
#conf MailDomain=example.org
as root install /dev/stdin mailer <<'END'
#!/bin/sh
echo "$2|$3|$SLURM_JOB_STATE|$SLURM_JOB_EXIT_CODE_MAX|$SLURM_JOB_EXIT_CODE_MIN" >>/srv/work/mail
[ "$SLURM_JOB_NAME$SLURM_JOB_MAIL_TYPE" != plainEnded ] || env >/srv/work/variables
END
as root sed -i 's|^MailProg=.*|MailProg=/srv/work/mailer|' /etc/slurm/slurm.conf
as root scontrol reconfigure
all() { sbatch --parsable --mail-type=ALL "$@"; }
first=$(all -J plain --comment=note -C ib -w n1 -o 'o%j' --wrap true)
all -J whole -a 1-2 --wrap true >/dev/null
sbatch -Q -J each -a 1-2 --mail-type=FAIL,ARRAY_TASKS --wrap 'exit $((SLURM_ARRAY_TASK_ID - 1))'
sbatch -Q -J ends --mail-type=END --mail-user=bob --wrap 'exit 3'
all -J signal --wrap 'kill -9 $$' >/dev/null
wait_empty
sbatch -Q -J orphan --mail-type=INVALID_DEPEND -d "afternotok:$first" --wrap true
scancel "$(all -J waiting -H --wrap true)"
again=$(all -J again --wrap 'sleep 100')
wait_state "$again" RUNNING
scontrol requeuehold "$again"
until_true prints 12 grep -c . mail
sed -E 's/[0-9]{2}:[0-9]{2}:[0-9]{2}/HH:MM:SS/; s/Job_id=[0-9]+/Job_id=N/; s/\([0-9]+\)/(N)/' mail |
    sort
until_true grep -q SLURM_JOB_ID variables
grep ^SLURM_ variables | sed -E 's/_TIME=.*/_TIME=T/' | sort
