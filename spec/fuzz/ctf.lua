-- Fuzz targets for the steps over bits, and for both kinds of CTF metadata.
local common = require "spec.fuzz.common"
local ctf = require "spec.support.ctf"
local lutra = require "lutra"
local read_metadata = require "lutra.formats.lttng.ctf.metadata"
local decoders = require "lutra.formats.lttng.ctf.decoders"
local types = require "lutra.formats.lttng.ctf.types"

local targets = {}

-- Metadata may be refused. If it is not, its steps must be sound, and they are run over its own bytes.
local function compile(input)
  local metadata, own = read_metadata(input), {}
  for index, stream in ipairs(metadata.streams) do
    own[index] = { number = index, metadata = metadata, stream = stream, widths = {} }
  end
  lutra.steps { decoders.packet(metadata, own).steps, columns = decoders.PACKET_COLUMNS }
  local request = { classes = own[1].stream.classes, payload = { write = true, keep = "payload" } }
  local steps =
    lutra.steps { (decoders.event(own[1], request)), columns = { { "payload", "text" } } }
  lutra.source_of(input):match(lutra.record { size = #input }):match("raw", steps):render "json"
end

-- A seed must be short enough to be mutated whole, so each holds one of its file's events.
local function shortened(pattern, separator, of_an_event)
  local seeds = {}
  for _, text in ipairs(common.contents("spec/samples/ctf", pattern)) do
    local head = ""
    for part in text:gsub(separator, "\1%0"):gmatch "[^\1]+" do
      local short = part:gsub("\n%s+", "\n")
      if part:find(of_an_event) then
        seeds[#seeds + 1] = head .. short
      else
        head = head .. short
      end
    end
  end
  return seeds
end

targets.tsdl = {
  seeds = function()
    local seeds = shortened("variant_1/metadata$", "\nevent {", "^\nevent")
    local members = "floating_point { exp_dig = 8; mant_dig = 24; } f; u8 n; u32 list[n][2], more; "
      .. 'enum : u8 { a, "b" = 2 ... 5 } e; variant <e> { string a; struct { u8 x; } align(32) b; } v;'
    seeds[#seeds + 1] = ctf.metadata { { "a", members } } .. "typedef u8 pair[2];"
    seeds[#seeds + 1] = common.read "spec/samples/ctf/types_1/metadata"
    return seeds
  end,
  try = function(input)
    types.try(compile, input)
  end,
}

targets.fragments = {
  seeds = function()
    return shortened("_2/metadata$", "\30", 'event%-record%-class"')
  end,
  try = function(input)
    types.try(compile, "\30" .. input:sub(2))
  end,
}

-- The same walk as the core's, a bit at a time.
local function bits_at(state, count, is_big)
  local value = 0
  for index = 0, count - 1 do
    local at = state.at + index
    local byte = state.bytes:byte(at // 8 + 1)
    value = is_big and value << 1 | byte >> 7 - at % 8 & 1 or value | (byte >> at % 8 & 1) << index
  end
  return value
end

local function advance(state, bits)
  state.at = state.at + bits
  return state.at <= 8 * #state.bytes
end

local PLAIN = {}

local function run(state, steps)
  for _, step in ipairs(steps) do
    if not PLAIN[step[1]](state, step) then
      return false
    end
  end
  return true
end

function PLAIN.align(state, step)
  return advance(state, -state.at % step[2])
end

function PLAIN.skip(state, step)
  return advance(state, step[2] * (step.times and state.count or 1))
end

function PLAIN.integer(state, step)
  if state.at + step[2] > 8 * #state.bytes then
    return false
  end
  local value, sign = bits_at(state, step[2], step.big), 1 << step[2] - 1
  value = step.signed and (value ~ sign) - sign or value
  state[step.to and "count" or "number"] = value
  return advance(state, step[2])
end

function PLAIN.string(state)
  local stop = state.at % 8 == 0 and state.bytes:find("\0", state.at // 8 + 1, true)
  state.name = stop and state.bytes:sub(state.at // 8 + 1, stop - 1)
  return stop and advance(state, 8 * stop - state.at)
end

PLAIN["repeat"] = function(state, step)
  for _ = 1, step[2] do
    if not run(state, step.steps) then
      return false
    end
  end
  return true
end

function PLAIN.choose(state, step)
  local case = step.cases[1]
  return run(state, state.count >= case[1] and state.count <= case[2] and case[3] or step.steps)
end

-- Two bytes for each step. The first step takes a bit, and the last ends a byte.
local function any_steps(recipe, depth)
  local steps = {}
  while #recipe > 1 and #steps < 4 do
    local kind, amount = table.remove(recipe), table.remove(recipe)
    local bits = amount % 64 + 1
    kind = kind % (depth < 3 and 8 or 6)
    steps[#steps + 1] = kind == 6 and { "repeat", amount % 3, steps = any_steps(recipe, depth + 1) }
      or kind == 7 and {
        "choose",
        1,
        cases = { { amount % 4, amount % 4 + (amount >> 6), any_steps(recipe, depth + 1) } },
        steps = any_steps(recipe, depth + 1),
      }
      or ({
        {
          "integer",
          bits,
          column = "number",
          big = amount > 127,
          signed = bits == 64 or amount & 64 > 0,
        },
        { "integer", amount % 4 + 1, to = 1, big = amount > 127 },
        { "align", 1 << amount % 7 },
        { "skip", amount },
        { "skip", amount % 9, times = 1 },
        { "string", column = "name" },
      })[kind + 1]
  end
  return steps
end

-- An input is 32 bytes that describe steps, and then what those run over.
targets.steps = {
  seeds = function()
    local seeds = {}
    for index, bytes in ipairs(common.contents("spec/samples/ctf", "c_0$")) do
      seeds[index] = bytes:sub(index, 200)
    end
    return seeds
  end,
  try = function(input)
    local bytes, routine = input:sub(33, 600), any_steps({ input:byte(1, 32) }, 0)
    table.insert(routine, 1, { "integer", 2, to = 1 })
    table.insert(routine, { "align", 8 })
    local stretch = lutra.builder { "origin:int", "to:int" }
    stretch:add(0, 8 * #bytes)
    local steps = lutra.steps { routine, columns = { "number", { "name", "name" } } }
    local rows, outcome = lutra.source_of(bytes):walk(steps, stretch:finish())
    local state, found = { bytes = bytes, at = 0 }, rows:records()
    for row = 1, math.maxinteger do
      state.number, state.name = nil, nil
      local is_at_end = state.at == 8 * #bytes
      if is_at_end or not run(state, routine) then
        local fault = outcome:get "fault"
        assert(
          fault == "endless" or #found == row - 1 and is_at_end == not fault,
          "the ends differ"
        )
        return
      elseif found[row] then
        assert(
          found[row].number == state.number and found[row].name == state.name,
          "a record differs"
        )
      end
    end
  end,
}

return targets
