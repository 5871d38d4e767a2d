#!/usr/bin/env bash
# Builds Debian 12 for the virtual hosts, unless the cache has it, and links to it: a disk, a kernel and an initrd.
# Usage: build-disk.sh LINK [MIRROR]
set -euo pipefail
link=$1 mirror=${2:-}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/powerhost/debian-$(sha256sum <"$0" | cut -c-12)

# The kernel has its disk drivers as modules, so it cannot find a hibernation image by itself.
write_initrd() {
  local root=$1 dir=$2 version module
  version=$(ls "$root/lib/modules")
  mkdir -p "$dir"/{dev,sys,root}
  cp "$root/bin/busybox" "$dir"
  {
    echo '#!/busybox sh'
    for module in $(chroot "$root" modprobe -S "$version" -a --show-depends virtio_pci virtio_blk crc32c_generic ext4 | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
      cp "$root$module" "$dir"
      echo "/busybox insmod /${module##*/}"
    done
    cat <<'END'
/busybox mount -t devtmpfs dev /dev
/busybox mount -t sysfs sys /sys
/busybox cat /sys/block/vdc/dev >/sys/power/resume
/busybox mount -t ext4 /dev/vda /root
exec /busybox switch_root /root /lib/systemd/systemd
END
  } >"$dir/init"
  chmod +x "$dir/init"
  (cd "$dir" && find . | ./busybox cpio -o -H newc)
}

if [ ! -d "$cache" ]; then
  echo "Building the virtual hosts' disk (minutes the first time, then cached in $cache)"
  mkdir -p "${cache%/*}"
  work=$(mktemp -d "$cache.XXXXXX")
  trap 'rm -rf --one-file-system "$work"' EXIT
  chmod 755 "$work"
  root=$work/root
  # The packages' scripts run as root. They get no way to restart this machine, or to load a module into its kernel.
  setpriv --bounding-set -sys_boot,-sys_module unshare --mount --pid --fork --mount-proc \
    mmdebstrap --quiet --mode=root --variant=essential \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/lib/modules/*/kernel/drivers/gpu/*' --dpkgopt='path-exclude=/lib/modules/*/kernel/sound/*' \
    --include=systemd-sysv,dbus,udev,libpam-systemd,openssh-server,sudo,ethtool,iproute2,kmod,busybox-static \
    --include=linux-image-amd64,tiny-initramfs,containerd,runc,containernetworking-plugins,nftables,iptables \
    bookworm "$root" ${mirror:+"$mirror"}

  chroot "$root" useradd --create-home --password '*' powerhost
  chroot "$root" useradd --create-home --password '*' alice
  # Emulated processors have no time to spare.
  chroot "$root" systemctl mask --quiet getty.target timers.target e2scrub_reap.service
  # All that tells one host from another is on its second disk.
  printf '%s\n' '/dev/vdb /opt ext4 defaults 0 0' '/dev/vdc none swap defaults 0 0' >"$root/etc/fstab"
  cat >"$root/etc/systemd/system/install.service" <<'END'
[Unit]
ConditionPathExists=!/var/installed
[Service]
ExecStart=/opt/lab/install
[Install]
WantedBy=multi-user.target
END
  chroot "$root" systemctl enable --quiet install.service

  mkdir "$work/done"
  cp "$root"/boot/vmlinuz-* "$work/done/vmlinuz"
  write_initrd "$root" "$work/initrd" >"$work/done/initrd"
  mke2fs -q -t ext4 -d "$root" "$work/done/disk" 4G
  mv -T "$work/done" "$cache"
fi
ln -sfn "$cache" "$link"
