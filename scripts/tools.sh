# shellcheck shell=bash
# Installs, on first use, the outside tools that the checks need. Source it and call `need_*`.
# Conda packages go under $SPIRV_ANNOTATE_TOOLS. Nothing here is needed to build or test the crate.

tools=${SPIRV_ANNOTATE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/spirv-annotate-tools}

# Scripts may run side by side, but installers may not.
alone() {
  mkdir -p "$tools"
  {
    flock 9
    "$@"
  } 9>"$tools/.lock"
}

need_debian() { dpkg -s "$@" >/dev/null 2>&1 || alone install_debian "$@"; }

install_debian() {
  local sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

need_conda() { [ -e "$tools/$1/.complete" ] || alone install_conda "$@"; }

install_conda() {
  local name=$1
  shift
  [ -e "$tools/$name/.complete" ] && return
  rm -rf "${tools:?}/$name"
  micromamba create -q -y -p "$tools/$name" -c conda-forge "$@" >/dev/null
  touch "$tools/$name/.complete"
}

# llvm-spirv-19, llvm-dis-19 and SPIRV-Tools.
need_peers() {
  need_conda peers llvm-spirv-19 spirv-tools
  need_debian llvm-19
  PATH=$PATH:$tools/peers/bin
}

# LLVM 22's SPIR-V back end, and a current SPIRV-Tools and glslang. They are in $current, not on the PATH.
need_current_peers() {
  need_conda current llvm-tools=22 'spirv-tools>=2026.4' glslang
  # shellcheck disable=SC2034
  current=$tools/current/bin
}

need_icpx() {
  need_conda icpx dpcpp_impl_linux-64=2024.2.1
  PATH=$PATH:$tools/icpx/bin
}

# Python packages, in an environment whose programs come first on PATH.
need_python() {
  alone install_python "$@"
  PATH=$tools/python/bin:$PATH
}

install_python() {
  [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install -q --disable-pip-version-check "$@"
}

# icpx with the FPGA emulator, which only the vendor's Python package holds. Programs then run on
# it and on the CPU.
need_emulator() {
  need_icpx
  alone install_emulator
  export OCL_ICD_VENDORS=$tools/emulator/vendors LD_LIBRARY_PATH=$tools/icpx/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

install_emulator() {
  local runtime=$tools/icpx/lib/intel-ocl-cpu home=$tools/emulator
  if [ ! -e "$runtime/cl.fpga_emu.cfg" ]; then
    rm -rf "$home"
    python3 -m venv "$home"
    "$home/bin/pip" install -q --disable-pip-version-check --no-deps intel-opencl-fpga-emu-rt==2024.2.1
    mkdir "$home/vendors"
    cp "$tools"/icpx/etc/OpenCL/vendors/*.icd "$home/vendors"
    echo "$runtime/libintelocl_emu.so" >"$home/vendors/emulator.icd"
    cp "$home"/lib/{libintelocl_emu.so,cl.fpga_emu.cfg} "$runtime"
  fi
}

# A later icpx, for the file layouts that it added. It is not put on the PATH.
need_icpx25() {
  need_conda icpx25 dpcpp_impl_linux-64=2025.3.2
}
