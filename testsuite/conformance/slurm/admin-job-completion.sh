# JobCompType writes a line, or runs a program, for each job that ends.
#conf JobCompType=jobcomp/filetxt
#conf JobCompLoc=/srv/work/completed
mask() { sed -E 's/[0-9]{4}-[0-9-]{5}T[0-9:]{8}/TIME/g; s/^JobId=[0-9]+/JobId=N/'; }
sbatch -Q -W -J plain -w n1 -t 5 --wrap true
sbatch -Q -W -J task -w n2 -a 4 -c 2 --wrap 'exit 3'
scancel "$(sbatch --parsable -H -J never --wrap true)"
until_true prints 3 grep -c . completed
mask <completed | sort
as root install /dev/stdin ended <<'END'
#!/bin/sh
env | grep -E '^(JOB|ARRAY|U|G|N|PR|PART|EXIT|DERIVED|LIMIT|BATCH|WORK|QOS|STD|CONS|PATH)' >/srv/work/new
mv /srv/work/new /srv/work/variables
END
as root sed -i -e 's|jobcomp/filetxt|jobcomp/script|' -e 's|/srv/work/completed|/srv/work/ended|' \
    /etc/slurm/slurm.conf
as root scontrol reconfigure
sbatch -Q -J scripted -w n3 -C amd -t 90 --wrap 'exit 2'
until_true test -e variables
sort variables
