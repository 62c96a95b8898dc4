# The steps behind ./run, which sets $root, $profile and $network.
# Each step leaves a fingerprint of its inputs when it has finished, and is repeated when that differs.
shopt -s nullglob

fail() { echo "run: $*" >&2; exit 2; }

requirements=$root/setup/requirements
ros=${ROS_DISTRO:-wheels}
workspace=${DOI_WORKSPACE:-$root/.workspace}
if [[ $workspace == *[[:space:]]* ]]; then # ROS's generated scripts cannot live in such a path
  elsewhere=${XDG_CACHE_HOME:-$HOME/.cache}/doi
  if [[ $elsewhere == *[[:space:]]* ]]; then
    elsewhere=/var/tmp/doi-$EUID
    mkdir -p -m 700 "$elsewhere" && [[ -O $elsewhere && ! -L $elsewhere ]] ||
      fail "$elsewhere is not yours; set DOI_WORKSPACE to a folder with no space in its path"
  fi
  workspace=$elsewhere/workspace-$(cksum <<<"$workspace" | cut -d' ' -f1)
fi
workspace=$workspace/$ros
venv=$workspace/venv

# The number of a pipe, /dev/fd/N, depends on the caller, so it is left out.
fingerprint() { { echo "$root $workspace ${*/#\/dev\/fd\/*/}"; cat -- "$@"; } | cksum; }

# step NAME WHAT INPUT...: call install_NAME unless it has finished before on the same inputs.
step() {
  local name=$1 what=$2 stamp=$workspace/$1.done wanted lock
  wanted=$(fingerprint "${@:3}")
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  mkdir -p "$workspace" && [[ -w $workspace ]] ||
    fail "cannot write to $workspace; set DOI_WORKSPACE to a folder of yours"
  exec {lock}>"$workspace/lock"
  flock -n "$lock" || { echo "run: waiting for another set-up to finish" >&2; flock "$lock"; }
  if ! [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; then
    echo "run: $what" >&2
    rm -f "$stamp"
    (trap 'exit 130' INT; "install_$name") >&2 </dev/null
    echo "$wanted" >"$stamp"
  fi
  exec {lock}>&-
}

need() { command -v "$1" >/dev/null || fail "$1 is missing; on Debian or Ubuntu: apt install $2"; }

# An interrupted pip can leave half a package that it takes for whole, so start afresh after one.
with_pip() {
  touch "$workspace/pip.busy"
  local status=0
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" || status=$?
  ((status > 128)) || rm "$workspace/pip.busy"
  return $status
}

forget_interrupted_install() {
  [[ -f $workspace/pip.busy ]] || return 0
  flock "$workspace/lock" sh -c 'cd "$1"; [ ! -f pip.busy ] || rm -f ./*.done pip.busy' - "$workspace"
}

install_venv() {
  need python3 python3
  need c++ build-essential
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    fail "python3 is $(python3 -V); 3.10 or later is needed"
  python3 -c 'import ensurepip' 2>/dev/null ||
    fail "Python's venv module is missing; on Debian or Ubuntu: apt install python3-venv"
  [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    fail "Python's headers are missing; on Debian or Ubuntu: apt install python3-dev"
  rm -rf "$workspace"/{*.done,build,install}
  if [[ $ros == wheels ]]; then
    [[ $(uname -sm) == "Linux x86_64" ]] ||
      fail "ROS 2 wheels exist for Linux x86_64 only; install ROS 2 and source its setup.bash"
    python3 -m venv --clear "$venv"
  else
    need cmake cmake
    need make build-essential
    python3 -c 'import numpy, rclpy' 2>/dev/null ||
      fail "$(command -v python3) cannot import rclpy and numpy of ROS 2 $ros." \
        "Leave conda, pyenv or any virtual environment, and source ROS's setup.bash again"
    python3 -m venv --clear --system-site-packages "$venv"
  fi
}

install_robot() {
  if [[ $ros != wheels ]]; then
    # ROS's messages are compiled against the system's numpy. They work with any later one of the
    # same major version, such as 1.26 for Humble's 1.21. -s overlooks one of `pip install --user`.
    local major
    major=$(python3 -s -c 'import numpy; print(numpy.__version__.split(".")[0])')
    echo "numpy==$major.*" >"$workspace/constraints.txt"
    with_pip -c "$workspace/constraints.txt" -r "$requirements/core.txt" -r "$requirements/robot.txt"
    "$venv/bin/python" "$root/setup/prefer_venv.py"
    return
  fi
  : >"$workspace/constraints.txt"
  with_pip -r "$requirements/core.txt" -r "$requirements/robot.txt" -r "$requirements/ros-wheels.txt"
  # The wheels name include folders of the machine that built them, and lack the set-up scripts.
  sed -i -E 's|"/opt/python/[^"]*"|""|' "$venv"/share/*/cmake/export_*_generator_pyExport.cmake
  touch "$venv"/local_setup.{sh,bash}
}

install_training() {
  # PyPI's torch brings gigabytes of CUDA, which training does not use. Take a CPU build from pip's
  # own sources or else through uv, which knows where PyTorch keeps them. Failing both, PyPI's does.
  local torch
  torch=$(grep '^torch' "$requirements/train.txt")
  with_pip "$torch+cpu" 2>/dev/null ||
    { with_pip uv && "$venv/bin/uv" pip install --python "$venv" --torch-backend cpu "$torch"; } ||
    echo "run: found no CPU build of torch; taking the large one"
  with_pip -c "$workspace/constraints.txt" -r "$requirements/train.txt" -r "$requirements/test.txt"
}

install_packages() {
  activate_venv
  local paths=("$root/src")
  if [[ $ros == wheels ]]; then
    paths+=("$root/setup/tf2_msgs")
    export CMAKE_GENERATOR=Ninja CMAKE_PREFIX_PATH=$venv
  fi
  cd "$workspace"
  # Configure anew, or make overlooks a changed message that was copied here with its old date.
  PYTHONDONTWRITEBYTECODE= python -m colcon build --symlink-install --cmake-force-configure \
    --base-paths "${paths[@]}" --metas "$root/colcon.meta" \
    --event-handlers desktop_notification- --cmake-args "-DPython3_EXECUTABLE=$venv/bin/python"
}

prepare() {
  forget_interrupted_install
  step venv "creating $venv" /dev/null
  step robot "installing libraries, which takes a minute or more" "$requirements"/{core,robot,ros-wheels}.txt
  [[ $profile == robot ]] ||
    step training "installing training and test libraries" "$requirements"/{train,test}.txt
  # Python files are linked, not copied: only these inputs need a build.
  step packages "building the ROS packages" "$root/colcon.meta" \
    "$root"/src/*/{package.xml,setup.*,CMakeLists*,msg/*,srv/*,action/*} \
    <(echo "$root"/src/*/{config,firmware,launch}/{*,*/*,*/*/*})
}

activate_venv() {
  export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
  [[ $ros == wheels ]] || return 0
  local libraries=("$venv/lib" "$venv"/lib/python*/site-packages/ros_*.libs)
  libraries=$(IFS=:; echo "${libraries[*]}")
  export AMENT_PREFIX_PATH=$venv LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export _ROS_WHEELS_BOOTSTRAP_COMPLETE=1 # or every Python starts twice, to set that path
}

# A sourced ROS 2 sets these variables to their open values itself, so they are no sign of a wish.
keep_traffic_local() {
  if [[ $ros == wheels ]]; then
    export ROS_AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT FASTRTPS_DEFAULT_PROFILES_FILE=$root/setup/loopback.xml
  elif [[ $ros == humble ]]; then
    export ROS_LOCALHOST_ONLY=1
  else
    export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
  fi
}

activate() {
  activate_venv
  COLCON_PYTHON_EXECUTABLE=$venv/bin/python source "$workspace/install/local_setup.bash"
  [[ $network == yes ]] || keep_traffic_local
}
