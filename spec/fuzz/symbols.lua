-- Fuzz targets for naming addresses. Whatever a file holds, each address gets a name or null.
local common = require "spec.fuzz.common"
local elf = require "lutra.formats.common.symbols.elf"
local lutra = require "lutra"
local symbols = require "lutra.formats.common.symbols"

local targets = {}

local PHASES = "spec/samples/stacks/phases"

-- Its warnings are checked, and not kept.
local trace = lutra.open "spec/samples/stacks/phases.folded"
rawset(trace, "report", function(_, problem)
  assert(problem.message:find "^%C+$", "a warning is not safe to print")
end)

local function write(path, text)
  os.remove(path) -- an earlier input may still be mapped
  local file <close> = assert(io.open(path, "wb"))
  file:write(text)
  return path
end

local function places_at(addresses)
  local rows = lutra.builder { "address:uint" }
  for _, address in ipairs(addresses) do
    rows:add(address)
  end
  return rows:finish()
end

local function check(names, places)
  assert(#names == #places, "the rows differ")
  assert(names:value "count(name == '')" == 0, "a name is empty")
end

local OFFSETS =
  places_at { 0, 0x40, 0x100, 0x180, 0x1000, 0x1004, 0x1150, 0x1230, 0x12c2, 0x1700, 1 << 62, -1 }

-- Small libraries of both classes, and one with .gnu_debugdata.
local BUILD_SEEDS = [[
cd "$FUZZ_FOLDER" && rm -f seed.*
for name in f g; do printf '.globl %s\n.type %s,@function\n%s: .long 0\n' $name $name $name; done >seed.s
printf '.type _Z1hv,@function\n_Z1hv: .long 0\n.size _Z1hv,4\n' >>seed.s
for class in -m32 -m64; do gcc $class -shared -nostdlib -Wl,-n,--build-id seed.s -o seed.$class.elf; done
objcopy --only-keep-debug seed.-m64.elf seed.debug && xz -0 seed.debug
objcopy -S --add-section .gnu_debugdata=seed.debug.xz seed.-m64.elf seed.packed.elf
]]

targets.elf = {
  seeds = function()
    lutra.run { "sh", "-c", BUILD_SEEDS }
    local seeds = common.contents(assert(os.getenv "FUZZ_FOLDER"), "/seed%.[^/]*%.elf$")
    table.insert(seeds, common.read(PHASES))
    return seeds
  end,
  try = function(input, folder)
    local path, file = write(folder .. "/module", input), elf.read(lutra.source_of(input))
    local places = OFFSETS:with({ module = "$path", offset = "address" }, { path = path })
    for _, section in ipairs(file and #file.sections < 40 and file.sections or {}) do
      places =
        places:concat(places:head(1):with("offset = $at", { at = section.offset & 0xffffff }))
    end
    check(symbols.in_files(trace, places), places)
  end,
}

local ADDRESSES =
  places_at { 0, 0x1000, 0x1010, 1 << 62, 1 << 63, 0xffffffff81000110, 0xffffffffc0000000, -1 }

-- An input is read both as kallsyms and as a JIT map.
targets.symbols = {
  seeds = function()
    return {
      "ffffffff81000000 T _text\nffffffff81000100 t f\nffffffff81000100 W g\nffffffffc0000000 t h\t[m]\n",
      "0000000000001000 T _text\n0000000000000000 A hidden\nffffffffffffffff D last\n",
      "1000 20 JS:~run a.js:1\n0x1010 0x8 _Z1fv\n8000000000000000 ffffffffffffffff all\n",
    }
  end,
  try = function(input, folder)
    local path = write(folder .. "/perf-1.map", "\n" .. input) -- so that it is never taken to be compressed
    trace.options.kallsyms, trace.options.symfs = path, folder
    for _, kernel in ipairs { {}, { text_symbol = "_text", text_address = 0xffffffff81000000 } } do
      check(symbols.in_kernel(trace, ADDRESSES, kernel), ADDRESSES)
    end
    check(symbols.in_jit_maps(trace, ADDRESSES:with "pid = 1"), ADDRESSES)
  end,
}

targets.demangle = {
  seeds = function()
    return {
      "_ZN3gfx6CanvasIfE4fillEf@plt",
      "_ZZN1a1bIJicEEEDTclL_Z1cEspfp_EEDpRKT_ENKUlT_E_clIiEEDaS2_.cold",
      "_Z1fDp1pIS_IS_IiiES0_ES1_E",
      "_RNvNtNtCsgOH4LzxkuMq_7mycrateu8gdel_5qa6escher4bach",
      "_RINvC1a1bFG_RL0_hEuTB2_B2_EKj8_DNtC1a1TEL_E",
      "_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE",
    }
  end,
  try = function(input)
    local rows = lutra.builder { "name:text" }
    rows:add(input)
    local name = rows:finish():select("name = demangle(name)"):get "name"
    assert(name == input or #name <= 1 << 14 and input:find "^_[ZR]", "a result is out of bounds")
  end,
}

return targets
