#!/bin/sh
# Install the programs that the tests drive, where they are missing.
set -eu

missing=""
need() { PATH="$PATH:/usr/sbin" command -v "$1" >/dev/null 2>&1 || missing="$missing $2"; }
need git git
need tmux tmux
need npm npm
need chromium chromium
command -v firefox >/dev/null 2>&1 || need firefox-esr firefox-esr
need ssh openssh-client
need sshd openssh-server
need nats-server nats-server
need caddy caddy
need openssl openssl
if [ "$(uname)" = Linux ]; then
    need ip iproute2
    need systemd-analyze systemd
fi
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null 2>&1; then
    echo "The tests need these programs; install them and run again:$missing" >&2
    exit 1
fi
as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
