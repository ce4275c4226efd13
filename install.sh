#!/bin/sh
# Sets up memvault on this machine: its own environment, the command, the vault and the hosts' wiring.
set -eu

TORCH=2.13.0
MARK='  # added by memvault'
# shellcheck disable=SC2016  # the user's shell expands these
PATH_LINE='export PATH="$HOME/.local/bin:$PATH"'$MARK

usage() {
    cat <<'TEXT'
Usage: ./install.sh [--remote URL [--encrypt]] [--dir VAULT] [--exclude PATH]... [--host NAME]...
                    [--light] [--anthropic] [--yes]
       ./install.sh --demo [--dir FOLDER]

  --remote URL    A private git repository to sync with.
  --encrypt       Encrypt everything that is sent to the remote.
  --dir VAULT     Where the vault goes (default: ~/memory-vault).
  --exclude PATH  Never record sessions in this folder.
  --host NAME     Add memvault to this agent only, not to all that are installed.
  --light         Save 1 GB or more by leaving out sentence-transformers.
                  Search by meaning works without it.
  --anthropic     Add the Anthropic SDK, for summaries through its API.
  --yes           Agree to import every agent's history, and to push it.
  --demo          Try it on made-up sessions. Changes no agent's settings.
TEXT
}

fail() {
    printf 'install.sh: %s\n' "$1" >&2
    exit "${2:-1}"
}

has() {
    command -v "$1" >/dev/null 2>&1
}

# Whether $1 is Python 3.11 or newer, and no newer than 3.$2.
is_python() {
    "$1" -c "import sys, sqlite3; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, ${2:-99}))" >/dev/null 2>&1
}

# Whether torch has no recent builds here: on an Intel Mac, or with musl, as on Alpine.
lacks_torch() {
    [ "$(uname -sm)" = "Darwin x86_64" ] || ldd --version 2>&1 | grep -q musl
}

# The last Python 3 that onnxruntime and numpy have builds for here. Darwin 22 is macOS 13.
newest_python() {
    case "$(uname -srm) $(getconf GNU_LIBC_VERSION 2>/dev/null)" in
    "Darwin 2"[01].*) echo 12 ;;
    "Darwin 22."* | Darwin*x86_64* | *"glibc 2.1"[0-9] | *"glibc 2.2"[0-6]) echo 13 ;;
    *) echo 14 ;;
    esac
}

find_python() {
    for candidate in "${MEMVAULT_PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python3 python; do
        if is_python "$candidate" "$1"; then
            # Not a launcher or another environment, which may be gone tomorrow.
            "$candidate" -c 'import sys; print(sys._base_executable)'
            return
        fi
    done
}

make_environment() {
    if is_python "$python" && "$python" -m pip --version >/dev/null 2>&1; then
        return
    fi
    newest=$(newest_python)
    if [ -n "${MEMVAULT_PYTHON:-}" ]; then base=$(find_python 99); else base=$(find_python "$newest"); fi
    echo "Making an environment in $environment"
    if has uv; then
        rm -rf "$environment"
        uv venv --quiet --no-project --seed --python "${base:->=3.11,<3.$((newest + 1))}" "$environment" && return
    fi
    [ -n "$base" ] || base=$(find_python 99)
    [ -n "$base" ] || fail "Python 3.11 or newer wasn't found. Install it, or name it in MEMVAULT_PYTHON."
    "$base" -m venv --clear "$environment" >/dev/null 2>&1 && return
    # Debian's Python comes without the part of venv that adds pip.
    if ! { "$base" -m venv --clear --without-pip "$environment" && "$base" -m pip --python "$python" install --quiet pip; }; then
        fail "$base can't make an environment. Install its venv module (apt install python3-venv), or uv."
    fi
}

# Compiling tokenizers or hf-xet needs Rust and many minutes, and memvault can do without them.
pip_install() {
    "$python" -m pip install --quiet --disable-pip-version-check --no-input \
        --prefer-binary --only-binary tokenizers,hf-xet "$@"
}

try_install() {
    if has uv && uv pip install --quiet --python "$python" --compile-bytecode --reinstall-package memvault \
        --only-binary tokenizers --only-binary hf-xet "$checkout$extras"; then
        return
    fi
    pip_install "$checkout$extras"
}

install_package() {
    echo "Installing memvault and what it needs (about 300 MB)"
    try_install 2>"$environment/install.log" && return
    echo "That failed ($environment/install.log says why). Trying without the packages for search by meaning."
    export MEMVAULT_KEYWORD_ONLY=1 # see scripts/build_dependencies.py
    try_install && return
    remedy="Check the network and run this again."
    case "${ALL_PROXY:-}${all_proxy:-}${HTTPS_PROXY:-}${https_proxy:-}" in
    *socks*) has uv || remedy="pip can't use your SOCKS proxy. Install uv, which can, and run this again." ;;
    esac
    is_python "$python" "$(newest_python)" ||
        remedy="$remedy If a package has no build here, delete $environment and install Python 3.$(newest_python) first."
    fail "memvault couldn't be installed. $remedy"
}

# Prints the first of these files in the home folder that exists, or else the last.
# A shell that reads only the first that it finds then goes on reading the same one.
first_found() {
    for name in "$@"; do
        [ ! -e "$HOME/$name" ] || break
    done
    printf '%s\n' "$HOME/$name"
}

# Adds the line $2 to the file $1 unless it is there. Fails if the file is read-only, even for root, or a broken link.
add_line() {
    grep -qsF "$2" "$1" && return
    if [ -e "$1" ] || [ -L "$1" ]; then
        [ -n "$(find -L "$1" -type f -perm -200 2>/dev/null)" ] || return 1
    fi
    (mkdir -p "${1%/*}" && printf '\n%s\n' "$2" >>"$1") 2>/dev/null
}

# Earlier versions of this script created ~/.bash_profile, which keeps bash from reading ~/.bash_login or ~/.profile.
mend_bash_profile() {
    made=$HOME/.bash_profile
    [ -f "$made" ] && [ ! -L "$made" ] && [ "$(head -n 2 "$made")" = "$(printf '\n%s' "$PATH_LINE")" ] || return 0
    hidden=$(first_found .bash_login .profile)
    if ! grep -vxF "$PATH_LINE" "$made" | grep -q . && add_line "$hidden" "$PATH_LINE" && rm -f "$made"; then
        echo "Removed $made, which memvault had made, so that bash reads $hidden."
    elif [ -f "$hidden" ] && ! grep -qF "/${hidden##*/}" "$made" && ! grep -q '^[^#]*bash_profile' "$hidden"; then
        # It can't go, so its empty first line becomes one that reads the hidden file.
        rest=$(tail -n +2 "$made")
        if (printf '%s\n' "[ ! -r ~/${hidden##*/} ] || . ~/${hidden##*/}$MARK" "$rest" >"$made") 2>/dev/null; then
            echo "$made, which memvault had made, now reads $hidden too."
        else
            echo "$made keeps bash from reading $hidden. Add this line to it: . ~/${hidden##*/}" >&2
        fi
    fi
}

# Sets `profile` to the start-up file of the user's shell, or to nothing for an unknown shell, and `line` to its line.
choose_profile() {
    line=$PATH_LINE
    case /${SHELL:-sh} in
    */zsh*)
        # ~/.zshenv may set ZDOTDIR without exporting it.
        # shellcheck disable=SC2016
        folder=$("$SHELL" -c 'print -r -- "
ZDOTDIR=$ZDOTDIR"' </dev/null 2>/dev/null | sed -n 's/^ZDOTDIR=//p' | tail -n 1)
        profile=${folder:-${ZDOTDIR:-$HOME}}/.zshrc
        ;;
    */bash)
        profile=$HOME/.bashrc
        [ "$(uname)" != Darwin ] || profile=$(first_found .bash_profile .bash_login .profile) # terminals log in there
        ;;
    */fish)
        profile=${XDG_CONFIG_HOME:-$HOME/.config}/fish/conf.d/memvault.fish
        line="fish_add_path --global ~/.local/bin$MARK"
        ;;
    */tcsh | */csh)
        profile=$(first_found .tcshrc .cshrc)
        line="set path = (~/.local/bin \$path:q)$MARK"
        ;;
    */sh | */ash | */dash | */*ksh*) profile=$HOME/.profile ;;
    *) profile= ;;
    esac
}

put_on_path() {
    mkdir -p "$bin"
    ln -sf "$environment/bin/memvault" "$bin/memvault"
    case ":$PATH:" in *":$bin:"*) return ;; esac
    if [ "$mode" != install ]; then
        echo "The command is $bin/memvault"
        return
    fi
    choose_profile
    if [ -z "$profile" ]; then
        echo "Add $bin to your PATH to use memvault." >&2
    elif add_line "$profile" "$line"; then
        echo "$profile puts $bin on your PATH; open a new terminal to use memvault."
    else
        echo "$profile can't be written. Add $bin to your PATH to use memvault: ${line%"$MARK"}" >&2
    fi
}

has_module() {
    "$python" -I -c "import importlib.util as u, sys; sys.exit(u.find_spec('$1') is None)"
}

install_cpu_torch() {
    # First from wherever pip is set to look; then from PyTorch's own builds, which uv knows how to find.
    pip_install "torch==$TORCH+cpu" 2>/dev/null && return
    if has uv; then
        uv pip install --quiet --python "$python" --torch-backend cpu torch
    else
        pip_install uv && "$python" -m uv pip install --quiet --python "$python" --torch-backend cpu torch
    fi
}

install_extra() {
    if ! has_module sentence_transformers; then
        echo "memvault is ready. Last, sentence-transformers, for other models and deep search (--light skips this)."
        if [ "$(uname)" != Linux ] || has_module torch; then
            echo "It takes about 1 GB."
        elif has nvidia-smi && nvidia-smi -L >/dev/null 2>&1; then
            echo "With torch for your GPU it takes about 5 GB."
        else
            echo "With a CPU-only torch it takes about 1.3 GB."
            install_cpu_torch || echo "No CPU-only torch could be had. The standard one takes about 5 GB; Ctrl-C skips it."
        fi
    fi
    if ! pip_install "${checkout}[sentence-transformers]"; then
        echo "sentence-transformers couldn't be installed. memvault works without it; run this again to retry." >&2
    fi
}

main() {
    mode=install
    light=
    extras=
    # Our own options are taken out, and the rest stay in "$@" for `memvault install`.
    left=$#
    while [ "$left" -gt 0 ]; do
        option=$1
        shift
        left=$((left - 1))
        case $option in
        --remote | --dir | --exclude | --host)
            [ "$left" -gt 0 ] || fail "$option needs a value; see --help." 2
            [ "$option" != --dir ] || option=--vault
            set -- "$@" "$option=$1"
            shift
            left=$((left - 1))
            ;;
        --dir=*) set -- "$@" "--vault=${option#*=}" ;;
        --remote=* | --exclude=* | --host=* | --encrypt | --yes | -y) set -- "$@" "$option" ;;
        --light) light=yes ;;
        --anthropic) extras='[anthropic]' ;;
        --demo) mode=demo light=yes ;;
        --update) mode=update ;; # for update.sh
        -h | --help) usage && exit ;;
        *) fail "unknown option $option; see --help." 2 ;;
        esac
    done

    has git || fail "git wasn't found. Install it and run this again."
    checkout=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
    environment=${XDG_DATA_HOME:-$HOME/.local/share}/memvault/venv
    python=$environment/bin/python
    bin=$HOME/.local/bin
    unset PYTHONPATH PYTHONHOME VIRTUAL_ENV PIP_USER

    if [ "$mode" = update ]; then
        [ -d "$environment" ] || fail "memvault isn't installed yet. Run ./install.sh first."
        set -- --refresh
        light=yes
        for found in "$environment"/lib/*/site-packages/sentence_transformers; do
            [ ! -d "$found" ] || light=
        done
        ! has_module anthropic 2>/dev/null || extras='[anthropic]'
    fi
    ! lacks_torch || light=yes
    make_environment
    install_package
    [ "$mode" = demo ] || mend_bash_profile
    put_on_path
    if [ "$mode" = demo ]; then
        for option in "$@"; do # only the folder applies to the demo
            shift
            case $option in --vault=*) set -- "$@" "$option" ;; esac
        done
        exec "$python" -I -m memvault demo "$@"
    fi
    "$python" -I -m memvault install "$@"
    [ -n "$light" ] || install_extra
    case ":$PATH:" in
    *":$bin:"*) echo "Done. Run memvault at any time to see how things stand." ;;
    *) echo "Done. Run $bin/memvault at any time to see how things stand." ;;
    esac
}

main "$@"
