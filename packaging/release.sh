#!/bin/bash
# Builds a static archive and a .deb for each architecture, with their checksums.
set -euo pipefail
umask 022

usage() {
  cat >&2 <<'USAGE'
usage: packaging/release.sh [--out DIR] [--vulndb URL|none] [--quick] VERSION
  --out DIR   where the files go (default: dist in the checkout)
  --vulndb    the database for govulncheck, such as file:///srv/vulndb (default: Go's own)
  --quick     for a trial: only this machine's architecture, and a binary that keeps its source paths
USAGE
  exit 2
}
fail() { echo "release: $*" >&2; exit 2; }

readonly govulncheck=golang.org/x/vuln/cmd/govulncheck@v1.10.0
source=$(cd "$(dirname "$0")/.." && pwd)
out=$source/dist vulndb='' version='' architectures=(amd64 arm64) build_flags=(-trimpath) level=9
while (($#)); do
  case $1 in
    --out) (($# > 1)) || usage; out=$(realpath -m "$2"); shift ;;
    --vulndb) (($# > 1)) || usage; vulndb=$2; shift ;;
    --quick) architectures=("$(go env GOHOSTARCH)") build_flags=() level=1 ;;
    -*) usage ;;
    *) [[ -z $version ]] || usage; version=${1#v} ;;
  esac
  shift
done
[[ -n $version ]] || usage
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || fail "the version should look like 1.2.3 or 1.2.3-rc.1, not $version"
[[ $(uname -s) == Linux ]] || fail "build on Linux, whose commands the man pages list"
command -v dpkg-deb >/dev/null || fail "needs dpkg-deb; install dpkg"

cd "$source"
export CGO_ENABLED=0
# The same commit and version give the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/out"

# notices prints the licences of Go and of each module in the binary, which must travel with it.
notices() {
  local name folder file found
  while read -r name folder; do
    found=''
    for file in "$folder"/{LICEN[CS]E,[Ll]icen[cs]e,COPYING,NOTICE}*; do
      [[ -f $file ]] || continue
      printf '\n==> %s: %s <==\n\n' "$name" "${file##*/}"
      cat "$file"
      found=yes
    done
    [[ $found ]] || fail "found no licence for $name in $folder"
  done < <(
    echo "Go $(go env GOROOT)"
    go list -buildvcs=false -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/sandpit | LC_ALL=C sort -u
  )
  printf '\n==> The English word list <==\n\n'
  cat internal/mask/words/english.LICENSE
  printf '\n==> The vocabulary for masking <==\n\n'
  cat internal/mask/words/vocabulary.LICENSE
}

# lay_out ARCH fills a folder as /usr/local would hold it.
lay_out() {
  local tree=$scratch/sandpit_${version}_linux_$1
  mkdir -p "$tree"/share/{sandpit,doc/sandpit}
  GOOS=linux GOARCH=$1 go build "${build_flags[@]}" -buildvcs=false -o "$tree/bin/sandpit" \
    -ldflags "-w -X github.com/sandpit-project/sandpit/internal/cli.release=$version" ./cmd/sandpit
  cp -r "$scratch/share/." "$tree/share"
  cp -r README.md LICENSE docs "$tree/share/doc/sandpit"
  cp --parents packaging/kubernetes/{serve,test}.yaml "$tree/share/doc/sandpit"
  GOARCH=$1 notices >"$tree/share/doc/sandpit/NOTICES"
  cp packaging/apparmor/sandpit "$tree/share/sandpit/apparmor"
  cp schema/sandpit.schema.json "$tree/share/sandpit"
  install -D -m 644 packaging/systemd/sandpit.conf "$tree/lib/sysusers.d/sandpit.conf"
  install -D -m 644 packaging/systemd/sandpit.service "$tree/lib/systemd/system/sandpit.service"
  sed -i 's|/usr/bin/sandpit|/usr/local/bin/sandpit|' "$tree/lib/systemd/system/sandpit.service"
  chmod -R u=rwX,go=rX "$tree"
}

pack_archive() {
  local name=sandpit_${version}_linux_$1
  tar --create --directory "$scratch" --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner "$name" |
    gzip -n "-$level" >"$scratch/out/$name.tar.gz"
}

pack_deb() {
  local root=$scratch/deb-$1
  mkdir -p "$root/DEBIAN"
  cp -r "$scratch/sandpit_${version}_linux_$1" "$root/usr"
  cp packaging/systemd/sandpit.service "$root/usr/lib/systemd/system"
  # The profile gets a name of its own, so that it can stand beside one for /usr/local.
  sed -i '/^# Install as/d; s|^profile sandpit "/usr/local/bin/|profile usr.bin.sandpit "/usr/bin/|' "$root/usr/share/sandpit/apparmor"
  mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
  mv "$root"/usr/share/doc/sandpit/{LICENSE,copyright}
  ln -s copyright "$root/usr/share/doc/sandpit/LICENSE"
  gzip -9n "$root"/usr/share/man/man1/*.1
  install -m 755 packaging/deb/{postinst,prerm} "$root/DEBIAN"
  # For dpkg it is a tilde that puts 1.2.3~rc.1 before 1.2.3.
  sed "s/@VERSION@/$(tr - '~' <<<"$version")/; s/@ARCH@/$1/; s/@SIZE@/$(du -sk --apparent-size "$root/usr" | cut -f1)/" packaging/deb/control >"$root/DEBIAN/control"
  (cd "$root" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  find "$root" -exec touch --no-dereference --date "@$SOURCE_DATE_EPOCH" {} +
  dpkg-deb --root-owner-group -Zgzip "-z$level" --build "$root" "$scratch/out/sandpit_${version}_$1.deb" >/dev/null
}

# check_vulnerabilities prints its verdict. Only a finding stops the release.
check_vulnerabilities() {
  local status=0 report=$scratch/govulncheck.txt
  if [[ $vulndb == none ]]; then
    echo "NOT CHECKED for known vulnerabilities: --vulndb is none."
    return
  fi
  { GOBIN=$scratch go install "$govulncheck" && "$scratch/govulncheck" ${vulndb:+-db "$vulndb"} -mode binary "$1"; } >"$report" 2>&1 || status=$?
  ((status == 0)) || cat "$report" >&2
  case $status in
    0) echo "govulncheck found no known vulnerability in the binary's code." ;;
    3) echo "release: govulncheck found vulnerabilities, so nothing was written; update those modules" >&2; return 1 ;;
    *) echo "NOT CHECKED for known vulnerabilities: govulncheck or its database couldn't be reached." ;;
  esac
}

go run "${build_flags[@]}" -buildvcs=false ./packaging/manual "$scratch/share" "$version" "$(date -u -d "@$SOURCE_DATE_EPOCH" +%F)"
for architecture in "${architectures[@]}"; do
  lay_out "$architecture"
  pack_archive "$architecture"
  pack_deb "$architecture"
done
verdict=$(check_vulnerabilities "$scratch/sandpit_${version}_linux_${architectures[0]}/bin/sandpit")

mkdir -p "$out"
(cd "$scratch/out" && sha256sum -- sandpit_* >SHA256SUMS)
cp "$scratch"/out/* "$out"
cat "$out/SHA256SUMS"
echo "Wrote these to $out. $verdict"
