# Long listings, one after another and several at once, hold nothing of the ones before.
for job in $(seq 40); do
    sbatch -Q -H --comment="$(printf "%010000d" "$job")" --wrap true
done
list() { squeue -h -S i -o '%i %k' "$@" | cksum; }
list
scancel $(seq 1 2 15)
list
for reader in 1 2 3 4; do list >"sum.$reader" & done
wait
sort -u sum.*
list -t all
