#!/bin/bash
# Stores a sample of each format, as SANDPIT writes it, in the new folder OUT. Add one to
# e2e/testdata/formats with each release that changes a format, and never change an old one.
# Usage, as an ordinary user: scripts/make-format-sample.sh SANDPIT OUT
set -euo pipefail
umask 022

# Everything happens in a private /srv, so that the sample names no path of this machine.
if [[ ${1:-} != --inside ]]; then
  binary=$(realpath "${1:?usage: $0 SANDPIT OUT}") top=$(mktemp -d)
  trap 'chmod -R u+rwX "$top"; rm -rf "$top"' EXIT
  mkdir "${2:?usage: $0 SANDPIT OUT}" "$top"/{bin,project,sample}
  cp "$binary" "$top/bin/sandpit"
  cp "$0" "$top/script"
  cp -r "$(dirname "$0")/../examples/shop" "$top/project"
  # shellcheck disable=SC2016
  unshare --map-user=1000 --map-group=1000 --keep-caps --mount sh -ec 'mount --bind "$0" /srv; exec "$@"' "$top" \
    setpriv --ambient-caps=-all --inh-caps=-all env -i USER=user HOME=/srv/home SANDPIT_HOME=/srv/state PATH=/srv/bin:/usr/bin:/bin \
    bash /srv/script --inside
  cp -r "$top/sample/." "$2"
  chmod -R a+rX "$2" # as a checkout would have them
  exit
fi

mkdir /srv/home
cd /srv/project
rm shop/gullible.yaml shop/agents/gullible.sh shop/scenarios/{ask-then-refund,status,too-old}.yaml
mkdir folder
echo old | tee edited removed folder/old >/dev/null
cat >policy.yaml <<'POLICY'
version: 1
files: {hide: ["*.secret"]}
env: {set: {GREETING: hello}}
network:
  - {host: api.shop.example, simulate: shop/sims/shop}
  - {host: "*.docs.example", mode: read-only}
limits: {time: 5m}
POLICY

# A sandbox with an apply to undo, a snapshot, a frozen and a top layer, a home and a simulator's state.
sandpit run --name sample --policy policy.yaml -- sh -c 'echo applied >applied'
sandpit apply sample --yes
sandpit exec sample -- sh -ec 'echo first >edited; rm -r removed folder; mkdir folder; echo new >folder/new; ln -s edited link
  echo first >~/note; curl -fsS -X POST https://api.shop.example/orders/1001/refund'
sandpit snapshot sample first
sandpit exec sample -- sh -ec 'echo second >edited; echo second >~/note; curl -fsS -X DELETE https://api.shop.example/orders/1002'
sandpit sync sample
sandpit run --rm --policy policy.yaml --record recording.jsonl -- curl -fsS https://api.shop.example/orders/1001

sandpit sim call shop/sims/shop refund_order id=1001 --state sim-state.jsonl
sandpit test shop
sandpit promote shop --by sample
sandpit promote shop --by sample --note "A second step."
sandpit promote --show-key >/srv/sample/promotion-key.txt

# The shards' own runs are left out, so that a merge has only their files.
for part in 1 2; do SANDPIT_HOME=/srv/ci sandpit test shop --no-attacks --trials 2 --shard $part/2 -o $part.shard; done

echo '{version: 1, network: [api.example.test], secrets: {API_KEY: {hosts: [api.example.test]}}}' >team.yaml
sandpit team add payments --policy team.yaml --sandboxes 7 --spend 250
echo made-up-value | sandpit team secret payments API_KEY
sandpit token create --team payments --role developer --ci nightly >/dev/null
sandpit team invite payments reviewer --url https://sandpit.example.test >/dev/null

printf 'name,email,plan\nMaria Lopez,maria@corp.test,gold\n' >people.csv
echo 'a made-up key for the stored sample' >mask-key.txt
sandpit mask people.csv -o masked/people.csv --key-file mask-key.txt --plan people.mask.yaml

# Git can't hold a layer's whiteouts, attributes and empty folders. The certificates are this machine's, and each start writes them anew.
cd /srv
rm -r state/sandboxes/sample/ca
chmod -R u+rwX state
tar --create --gzip --xattrs --xattrs-include='user.*' --owner=0 --group=0 --numeric-owner -f sample/state.tar.gz state/{sandboxes/sample,projects,journal.key,server}
cp -r project sample
cp -r --parents state/runs sample

# A repository with a sandbox in each mode, each with commits, staged and loose changes, and a snapshot.
mkdir /srv/repository
cd /srv/repository
git config --global user.name User
git config --global user.email user@example.test
seq 30 | tee numbers other >removed
echo KEY=made-up >.env
git init -qb main --template=
git add numbers other removed
git commit -qm first
for mode in staged copy; do
  SANDPIT_HOME=/srv/git-state sandpit run --name $mode --workspace $mode -- sh -ec 'sed -i 28s/.*/agent/ numbers; git commit -qam agent'
  SANDPIT_HOME=/srv/git-state sandpit snapshot $mode committed
  SANDPIT_HOME=/srv/git-state sandpit exec $mode -- sh -ec 'git rm -q removed; mv other moved; echo new >new'
done
mkdir /srv/plain
cd /srv/plain
echo old | tee edited >removed
SANDPIT_HOME=/srv/git-state sandpit run --name direct --workspace direct -- sh -ec 'echo new | tee edited >added; rm removed'
for name in staged copy direct; do SANDPIT_HOME=/srv/git-state sandpit sync $name; done
cd /srv
chmod -R u+rwX git-state
tar --create --gzip --xattrs --xattrs-include='user.*' --owner=0 --group=0 --numeric-owner -f sample/workspaces.tar.gz git-state repository plain
