# Long listings, one after another and several at once, hold nothing of the ones before.
for job in $(seq 90); do
    text=$(printf "%01000d" "$job")
    sbatch -Q -H --comment="$text" -J "$text" -o "$text" --wrap true
done
list() { squeue -h -S i -o '%i %k %j' "$@" | cksum; }
list
scancel $(seq 1 2 15)
list
for reader in 1 2 3 4; do list >"sum.$reader" & done
wait
sort -u sum.*
list -t all
