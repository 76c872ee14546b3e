# What scripts/run and scripts/test share. The caller sets $root to the checkout.
# Everything here talks on standard error and leaves standard input alone: both belong to the user's command.

say() { printf 'keeneye: %s\n' "$*" >&2; }
die() { say "$*"; exit 2; }
have() { command -v "$1" >/dev/null 2>&1; }

# Sets $uv: the one on PATH, or else a private copy under .tools/.
find_uv() {
    uv=$(command -v uv) && return
    uv=$root/.tools/bin/uv
    "$uv" --version >/dev/null 2>&1 || install_uv
}

install_uv() {
    python=$(command -v python3 || command -v python) ||
        die "Python was not found. Install Python 3.11 or newer, then run this again."
    say "installing uv into $root/.tools (needed once)"
    if "$python" -m venv --clear "$root/.tools" >/dev/null 2>&1; then
        set -- "$root/.tools/bin/python" -m pip install
    elif "$python" -m pip --version >/dev/null 2>&1; then # Debian ships venv apart from Python
        rm -rf "$root/.tools"
        set -- "$python" -m pip install --target "$root/.tools"
    else
        die "$python has neither venv nor pip. Install one (Debian, Ubuntu: apt-get install python3-venv), or uv."
    fi
    "$@" --quiet --disable-pip-version-check uv </dev/null >&2 ||
        die "pip could not install uv (its reason is above). Check the network, or install uv yourself."
}

# install_project runtime|dev: brings .venv up to the lock file, and removes nothing from it.
install_project() {
    # Even an idle `uv sync` visits every file to compile it, so remember what was last installed, and where.
    stamp=$root/.venv/.installed-$1
    wanted="$root $(cat "$root/pyproject.toml" "$root/uv.lock" | cksum)"
    if [ -x "$root/.venv/bin/keeneye" ] && [ -x "$root/.venv/bin/python" ] &&
        [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    find_uv
    say "installing into $root/.venv"
    if [ "$1" = dev ]; then set -- --group dev; else set -- --no-dev; fi
    (
        unset VIRTUAL_ENV
        UV_PROJECT_ENVIRONMENT=$root/.venv \
            "$uv" sync --project "$root" --locked --inexact --compile-bytecode --quiet "$@"
    ) </dev/null >&2 || die "the installation failed (uv's reason is above). If you edited pyproject.toml, run: $uv lock"
    printf '%s\n' "$wanted" >"$stamp"
}
