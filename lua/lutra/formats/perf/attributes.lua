-- An attribute describes one recorded event, and so the layout of its records.
local lutra = require "lutra"
local records = require "lutra.formats.perf.records"

---@class lutra.PerfAttribute
---@field type integer
---@field config integer
---@field period? integer # unless it is sampled by frequency
---@field sample_type integer
---@field read_format integer
---@field has_trailers boolean
---@field clock? integer # its id; otherwise the times are the scheduler's
---@field max_stack? integer
---@field omits_user_frames boolean # the kernel did not walk the user's stack
---@field ids string # eight bytes each

local attributes = { TRACEPOINT = 2 }

-- The bits of `sample_type`.
-- stylua: ignore
local BITS = { ip = 0, tid = 1, time = 2, address = 3, counters = 4, chain = 5, id = 6, cpu = 7, period = 8,
               stream = 9, payload = 10, user_stack = 13, identifier = 16 }
-- The bits of the flags.
local BY_FREQUENCY, HAS_TRAILERS, NO_USER_CHAIN, HAS_CLOCK = 10, 18, 22, 25

---@param word integer
---@param bit integer
---@return integer
local function bit_of(word, bit)
  return word >> bit & 1
end

---@param attribute lutra.PerfAttribute
---@param field string # a key of BITS
---@return boolean # whether its samples have that
function attributes.has(attribute, field)
  return bit_of(attribute.sample_type, BITS[field]) == 1
end

---@param bytes string # of any length, since it grows with the kernel's versions
---@param ids string
---@return lutra.PerfAttribute
function attributes.parse(bytes, ids)
  bytes = bytes:sub(1, 112) .. ("\0"):rep(112)
  local type, _, config, period, sample_type, read_format, flags = ("<I4I4i8i8i8i8i8"):unpack(bytes)
  local max_stack = ("<I2"):unpack(bytes, 109)
  local attribute = {
    type = type,
    config = config,
    sample_type = sample_type,
    read_format = read_format,
    has_trailers = bit_of(flags, HAS_TRAILERS) == 1,
    omits_user_frames = bit_of(flags, NO_USER_CHAIN) + bit_of(sample_type, BITS.user_stack) > 0,
    ids = ids,
  }
  if bit_of(flags, BY_FREQUENCY) == 0 then
    attribute.period = period
  end
  if bit_of(flags, HAS_CLOCK) == 1 then
    attribute.clock = ("<i4"):unpack(bytes, 93)
  end
  if max_stack > 0 then
    attribute.max_stack = max_stack
  end
  return attribute
end

local ID_PAIR = lutra.record { size = 16, { "number", "u32", at = 0 }, { "id", "i64", at = 8 } }

---@param file lutra.PerfFile
---@return lutra.Table # each `id`, and the number of its `attribute`
function attributes.ids(file)
  local ids = lutra.builder { "id:int", "attribute:int" }
  for number, attribute in ipairs(file.attributes) do
    for at = 1, #attribute.ids - 7, 8 do
      ids:add(("<i8"):unpack(attribute.ids, at), number)
    end
  end
  local later = records
    .of_type(file.others, "event_ids")
    :explode("sub(raw, 17)", ID_PAIR)
    :select("id", "attribute = number + 1")
    :where("attribute <= $count", { count = #file.attributes })
  return ids:finish():concat(later:drop "raw"):distinct "id"
end

-- The fields of eight bytes, in their order.
local IN_SAMPLE = { "identifier", "ip", "tid", "time", "address", "id", "stream", "cpu", "period" }
local IN_TRAILER = { "tid", "time", "id", "stream", "cpu", "identifier" }

---@param attribute lutra.PerfAttribute
---@param order string[]
---@param start integer
---@return table<string, integer> # the offset of each field that it has
---@return integer # and of what follows them
local function offsets_of(attribute, order, start)
  local offsets = {}
  for _, field in ipairs(order) do
    if attributes.has(attribute, field) then
      offsets[field], start = start, start + 8
    end
  end
  return offsets, start
end

---@param attribute lutra.PerfAttribute
---@return table<string, integer> # the offset in a sample of each field of eight bytes that it has
---@return integer # and of what follows them
function attributes.in_sample(attribute)
  return offsets_of(attribute, IN_SAMPLE, 8)
end

---@param attribute lutra.PerfAttribute
---@return table<string, integer> # the offset of each field in the trailer of other records
---@return integer # the trailer's size
function attributes.in_trailer(attribute)
  if not attribute.has_trailers then
    return {}, 0
  end
  return offsets_of(attribute, IN_TRAILER, 0)
end

---@param attribute lutra.PerfAttribute
---@return integer # the bytes of a sample's counters
---@return integer # and those for each member of a group, whose number is the first word
function attributes.counter_sizes(attribute)
  if not attributes.has(attribute, "counters") then
    return 0, 0
  end
  local format = attribute.read_format
  local times, value =
    bit_of(format, 0) + bit_of(format, 1), 1 + bit_of(format, 2) + bit_of(format, 4)
  if bit_of(format, 3) == 1 then
    return 8 * (1 + times), 8 * value
  end
  return 8 * (times + value), 0
end

return attributes
