-- The records that an Ascend device writes, each as lutra.record takes it. All are little-endian and
-- unsigned. To add a type to `cases`, or a field:
--   lutra new override formats/ascend/types
local MAGIC = { "\xd3\x6b", at = 2 }

-- msprof keeps only these low bits of a stream's number, and names are keyed by them.
local STREAM_BITS = 11

---@generic T: lutra.RecordField[]
---@param fields T
---@param type string
---@param at integer
---@param size integer # of each
---@return T fields
local function with_counters(fields, type, at, size)
  for index = 1, 8 do
    fields[#fields + 1] = { "counter" .. index, type, at = at + size * (index - 1) }
  end
  return fields
end

---@type table<string, lutra.RecordSpec>
local types = {}

-- The task scheduler's log.
types.hwts = {
  size = 64,
  magic = MAGIC,
  { "type", "u8", at = 0, bits = 3 },
  { "flag", "u8", at = 0, bit = 3 },
  { "cnt", "u8", at = 0, bit = 4, bits = 4 },
  { "core", "u8", at = 1 },
  { "block", "u16", at = 4 },
  { "task", "u16", at = 6 },
  { "syscnt", "u64", at = 8 },
  { "stream", "u32", at = 16, bits = STREAM_BITS },
  by = "type",
  cases = {
    [0] = {}, -- a task starts
    [1] = {}, -- and ends
    [2] = {}, -- a block starts
    [3] = { { "status", "u64", at = 24 } }, -- and ends; it has a status if its flag is set
    -- A block's counters. Its flag says that its cycles have overflowed.
    [4] = with_counters(
      { { "cycles", "u64", at = 24 }, { "overflowed", "u64", at = 24 } },
      "u32",
      32,
      4
    ),
  },
}

-- The scheduler's log on newer chips.
types.stars = {
  size = 64,
  magic = MAGIC,
  { "type", "u16", at = 0, bits = 6 },
  { "task_type", "u16", at = 0, bit = 10, bits = 6 },
  { "stream", "u16", at = 4 },
  { "task", "u16", at = 6 },
  { "syscnt", "u64", at = 8 },
  by = "type",
  cases = { [0] = {}, [1] = {} }, -- a task starts, and ends
}

types.aicore = with_counters({
  size = 128,
  magic = MAGIC,
  { "type", "u8", at = 0, bits = 3 },
  { "overflow", "u8", at = 0, bit = 3 },
  { "cnt", "u8", at = 0, bit = 4, bits = 4 },
  { "stream", "u32", at = 96, bits = STREAM_BITS },
  { "task", "u16", at = 6 },
  { "cycles", "u64", at = 16 },
  { "overflowed", "u64", at = 24 },
  by = "type",
  cases = {},
}, "u64", 32, 8)

types.ts_track = {
  size = "size",
  -- It has no magic, but the mode is 0 or 1, and the size a small multiple of eight.
  magic = { "\0\0\0\0", mask = "\xfe\0\x07\xff" },
  { "mode", "u8", at = 0 },
  { "type", "u8", at = 1 },
  { "size", "u16", at = 2 },
  { "reserved", "u32", at = 4 },
  by = "type",
  cases = {
    [3] = { -- a task's timeline
      { "task_type", "u16", at = 8 },
      { "state", "u16", at = 10 },
      { "stream", "u16", at = 12 },
      { "task", "u16", at = 14 },
      { "syscnt", "u64", at = 16 },
      { "thread", "u32", at = 24 },
      { "device_id", "u32", at = 28 },
    },
    [10] = { -- a point in a step
      { "syscnt", "u64", at = 8 },
      { "step", "u64", at = 16 },
      { "model", "u64", at = 24 },
      { "stream", "u16", at = 32 },
      { "task", "u16", at = 34 },
      { "tag", "u16", at = 36 },
    },
    [14] = { -- a task's id wraps around
      { "syscnt", "u64", at = 8 },
      { "stream", "u16", at = 16 },
      { "flip", "u16", at = 18 },
      { "task", "u16", at = 22 },
    },
    -- These are ordinary too, but only their heads are read.
    [11] = {},
    [12] = {},
    [15] = {},
  },
}

-- A later, 64-byte record goes under the same name, so the size field serves as a magic.
types.runtime = {
  size = 96,
  magic = { "\x60\0", at = 2 },
  { "mode", "u8", at = 0 },
  { "type", "u8", at = 1 },
  { "size", "u16", at = 2 },
  { "reserved", "u32", at = 4 },
  { "timestamp", "u64", at = 8 },
  { "event", "u16", at = 16 },
  { "task_type", "u16", at = 18 },
  { "stream", "u16", at = 20 },
  { "task", "u16", at = 22 },
  { "thread", "u32", at = 24 },
  { "device_id", "u32", at = 28 },
  { "kernel", "string", at = 32, size = 63 },
  { "persistent", "u8", at = 95, bit = 0 },
  { "reserved_bits", "u8", at = 95, bit = 1, bits = 7 },
  by = "type",
  cases = {},
}

types.training = {
  size = 20,
  { "tag", "u64", at = 0 },
  { "task", "u16", at = 8 },
  { "stream", "u16", at = 10 },
  { "syscnt", "u64", at = 12 },
}

return types
