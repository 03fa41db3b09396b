-- The interned call stacks of a Perfetto trace: each lists its frames, and each frame names a function and a mapping.
local file_of = require "lutra.formats.perfetto.file"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"
local sequences = require "lutra.formats.perfetto.sequences"

-- The interned tables, by their fields' numbers.
local NAMES, FRAMES, STACKS, PATH_PARTS, MAPPINGS = 5, 6, 7, 17, 19

local FRAME = lutra.protobuf { { "name_id", "int", 2 }, { "mapping_id", "int", 3 } }
local FRAME_IDS = lutra.protobuf { { "frame_id", "int", 2 } }
local PART_IDS = lutra.protobuf { { "part_id", "int", 7 } }

-- systing adds these to a name, which would make many functions of one.
local NAME = lutra.rule "{name}{?{? ?}(inlined)?}{?{? ?}<0x{_:hex}>?}"

---@param trace lutra.Trace
---@param number integer # of an interned table
---@param key string # what to call its ids
---@return lutra.Table # generation, that key, and the `entry`
local function entries_of(trace, number, key)
  local entry = lutra.protobuf { { key, "int", number .. ".1" }, { "entry", "bytes", number } }
  local holders = file_of(trace).others:where "interned and is_valid"
  return packets
    .exploded(trace, holders:select("generation", "interned"), "interned", entry)
    :distinct({ "generation", key })
    :select("generation", key, "entry")
end

---@param trace lutra.Trace
---@return lutra.Table # generation, mapping_id, module, kind
local function mappings_of(trace)
  local parts = sequences.interned(trace, file_of(trace).others, PATH_PARTS)
  return packets
    .exploded(trace, entries_of(trace, MAPPINGS, "mapping_id"), "entry", PART_IDS)
    :join(parts, { "generation", "part_id = id" })
    :where("text ~= '' and text")
    :group({ "generation", "mapping_id" }, "path = concat(text, '/')")
    :select(
      "generation",
      "mapping_id",
      "module = if path == 'kernel' or match(path, '^[/[]') then path else '/' .. path end",
      "kind = if path == 'kernel' then 'kernel' elseif contains(path, 'jit-') then 'jit' else 'user' end"
    )
end

---@param trace lutra.Trace
---@return lutra.Table # generation, frame_id, name, module, kind
local function functions_of(trace)
  local names = sequences.interned(trace, file_of(trace).others, NAMES):match("text", NAME):select(
    "generation",
    "name_id = id",
    "name = if name ~= '' then demangle(name) end"
  )
  return packets
    .matched(trace, entries_of(trace, FRAMES, "frame_id"), "entry", FRAME)
    :join(names, { "generation", "name_id" })
    :join(mappings_of(trace), { "generation", "mapping_id" })
    :select("generation", "frame_id", "name", "module", "kind", "is_known = true")
    :drop "raw"
end

---@param trace lutra.Trace
---@return lutra.Table # `stack_frames`
---@return lutra.Table # for each generation and `stack_id`: the `frame` of its leaf, and whether it `lacks_frames`
return function(trace)
  local stacks = entries_of(trace, STACKS, "stack_id"):with "stack = row()"
  local frames = packets
    .exploded(trace, stacks, "entry", FRAME_IDS)
    :drop("raw", "entry")
    :join(functions_of(trace), { "generation", "frame_id" })
    :with "parent = if stack == stack[row() - 1] then row() - 1 end"
  local leaves =
    frames:group("stack", { "frame = last(row())", "lacks_frames = count(not is_known) > 0" })
  return frames:select("parent", "name", "module", "kind"),
    stacks:drop("raw", "entry"):join(leaves, "stack")
end
