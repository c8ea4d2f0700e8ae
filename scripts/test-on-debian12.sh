#!/bin/bash
# Runs the tests on Debian 12's stock kernel, the oldest that Sandpit supports: under QEMU, with
# cgroups v2 only and no network device, as root and as an ordinary user. It needs no root.
#
#   scripts/test-on-debian12.sh [-run PATTERN] [-systemd]
#
#   -run PATTERN  the tests of e2e/walls, e2e/review and e2e/network to run, or "" for none; the cgroup and workspace tests always run
#   -systemd      boot systemd, so that limits come from its transient scopes
#
# The host must be amd64 with Debian 12's package sources: the guest borrows its /usr, read-only.
# QEMU_ACCEL=kvm is faster where there is KVM.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
export PATH=$PATH:/usr/sbin CGO_ENABLED=0

fail() { echo "test-on-debian12: $*" >&2; exit 1; }

pattern='^Test(Wall|Limit|Snapshot|Verify|Network)' manager=none
while (($#)); do
  case $1 in
    -run) pattern=${2?-run needs a pattern}; shift 2 ;;
    -systemd) manager=systemd; shift ;;
    *) fail "unknown option $1; use -run PATTERN or -systemd" ;;
  esac
done
for program in qemu-system-x86_64 busybox mkfs.ext4 xz; do
  command -v "$program" >/dev/null || fail "needs $program: apt-get install qemu-system-x86 busybox-static e2fsprogs xz-utils"
done
! ldd "$(command -v busybox)" &>/dev/null || fail "needs a static busybox: apt-get install busybox-static"
[[ $manager == none || -x /lib/systemd/systemd && -x /usr/bin/dbus-daemon ]] || fail "-systemd needs: apt-get install systemd dbus"

package=$(apt-cache depends linux-image-amd64 | grep -om1 'linux-image-6\.1\.[^ ]*') ||
  fail "apt knows no 6.1 kernel; run apt-get update, with Debian 12's sources"
release=${package#linux-image-}
kernel=${XDG_CACHE_HOME:-$HOME/.cache}/sandpit-debian12/$release
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

unpack_kernel() {
  local offset new=$scratch/kernel
  (cd "$scratch" && apt-get -qq download "$package")
  dpkg-deb --extract "$scratch/$package"_*.deb "$new"
  cp "$(command -v busybox)" "$new/busybox"
  busybox depmod -b "$new" "$release"
  # Emulation takes seconds to decompress a kernel, so do it here.
  offset=$(LC_ALL=C grep -obaPm1 '\xfd7zXZ\x00' "$new/boot/vmlinuz-$release" | cut -d: -f1 | sed -n 1p)
  xz -dc --single-stream < <(tail -c "+$((offset + 1))" "$new/boot/vmlinuz-$release") >"$new/vmlinux"
  mkdir -p "${kernel%/*}"
  mv "$new" "$kernel"
}

make_initramfs() {
  local dir=$scratch/initramfs modules=lib/modules/$release
  mkdir -p "$dir/$modules"
  cp "$kernel/busybox" scripts/debian12/init "$dir"
  grep -E '/(virtio_pci|virtio_blk|9pnet_virtio|9p|ext4|crc32c_generic)\.ko:' "$kernel/$modules/modules.dep" |
    tr -s ': ' '\n' | sort -u >"$scratch/modules"
  (cd "$kernel/$modules" && xargs cp --parents -t "$dir/$modules" <"$scratch/modules")
  busybox depmod -b "$dir" "$release"
  (cd "$dir" && find . | busybox cpio -o -H newc 2>/dev/null) >"$scratch/initramfs.cpio"
}

make_disk() {
  local root=$scratch/root link
  mkdir -p "$root"/{dev,etc,kernel,proc,root,run,sys,tmp,usr,var/tmp,src/sandpit,opt/tests}
  for link in bin sbin lib lib64; do ln -s "usr/$link" "$root/$link"; done
  cp -a /etc/{alternatives,ld.so.cache,nsswitch.conf} "$root/etc"
  cp -L /etc/os-release "$root/etc"
  cp -r scripts/debian12/etc "$root"
  git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -xC "$root/src/sandpit"
  go build -buildvcs=false -o "$root/opt/tests/sandpit" ./cmd/sandpit
  go build -buildvcs=false -tags breach -o "$root/opt/tests/breach/sandpit" ./cmd/sandpit
  go test -c -o "$root/opt/tests/" ./internal/isolate/cgroup ./internal/workspace ${pattern:+./e2e/walls ./e2e/review ./e2e/network}
  declare -p pattern manager >"$root/opt/tests/settings"
  mkfs.ext4 -q -O ^has_journal -E lazy_itable_init=1 -d "$root" "$scratch/disk" 16G >/dev/null
}

[[ -d $kernel ]] || unpack_kernel
make_initramfs
make_disk
share=local,security_model=none,readonly=on,multidevs=remap
timeout --foreground 1h qemu-system-x86_64 -accel "${QEMU_ACCEL:-tcg}" -smp 2 -m 3G \
  -nodefaults -nic none -display none -no-reboot -serial stdio \
  -kernel "$kernel/vmlinux" -initrd "$scratch/initramfs.cpio" \
  -append "console=ttyS0 loglevel=1 panic=-1 cgroup_no_v1=all mitigations=off cryptomgr.notests no_timer_check" \
  -drive "file=$scratch/disk,format=raw,if=virtio,cache=unsafe" \
  -virtfs "$share,path=/usr,mount_tag=usr" -virtfs "$share,path=$kernel,mount_tag=kernel" \
  </dev/null | tee "$scratch/console"
grep -q '^guest: every run passed' "$scratch/console" || fail "the tests did not pass"
