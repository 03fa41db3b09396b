-- The names that the framework gives to tasks, in text or in binary records.
local files = require "lutra.formats.ascend.files"
local lutra = require "lutra"

local names = {}

local TASK_LINE = lutra.rule {
  "{op} {block_dim:int} {task:int} {stream:int}",
  samples = { { "Default/net/Cast-op4 1 7 4", task = 7 } },
}
local GRAPH_LINE = lutra.rule {
  "op_name:{op} op_type:{op_type:word}{? {_:rest}?}",
  samples = { { "op_name:Default/Mul-op29 op_type:Mul input_id:0", op_type = "Mul" } },
}
local HASH_LINE =
  lutra.rule { "{hash:uint}:{text:rest}", samples = { "11321138686081159177:OneHot-op183" } }

-- A name or type is its text if the first byte is 1, and otherwise a hash to look up.
local TASK_RECORD = lutra.record {
  size = 256,
  magic = { "\x5a\x5a\x17\0" },
  { "op_is_text", "u8", at = 8 },
  { "op_text", "string", at = 16, size = 120 },
  { "op_hash", "u64", at = 16 },
  { "type_is_text", "u8", at = 136 },
  { "type_text", "string", at = 144, size = 56 },
  { "type_hash", "u64", at = 144 },
  { "block_dim", "u32", at = 220 },
  { "stream", "u32", at = 228 },
  { "task", "u32", at = 232 },
}

-- In text files, a task id from here up is unique by itself, and its stream is numbered otherwise
-- than in the device's log.
local UNIQUE_FROM = 25000

---@param trace lutra.Trace
---@param source lutra.Source
---@param rule lutra.Rule
---@return lutra.Table
local function lines_of(trace, source, rule)
  local rows, tally = source:text():match(rule)
  trace:report {
    kind = "unreadable_names",
    message = "unreadable lines in the files of names",
    count = tally.rejected,
    rows = tally.first_rejected,
  }
  if tally.unterminated then
    trace:report {
      kind = "unterminated",
      message = "files of names whose last line may be cut short",
      count = 1,
      rows = tally.unterminated,
    }
  end
  return rows
end

---The last value for each key in all files of a kind.
---@param trace lutra.Trace
---@param kind string
---@param rule lutra.Rule
---@param key string
---@param value string
---@return lutra.Table
local function dictionary(trace, kind, rule, key, value)
  local rows = lutra.source_of(""):match(rule)
  for _, part in ipairs(files.open(trace, kind)) do
    rows = rows:concat(lines_of(trace, part.source, rule))
  end
  return rows:group(key, { [value] = "last(" .. value .. ")" })
end

---The `text` of each `hash`.
---@type fun(trace: lutra.Trace): lutra.Table
local hashes_of = lutra.cached(function(trace)
  return dictionary(trace, "hashes", HASH_LINE, "hash", "text")
end)

---@param trace lutra.Trace
---@param source lutra.Source
---@return lutra.Table
local function from_records(trace, source)
  local rows, tally = source:match(TASK_RECORD)
  trace:report {
    kind = "skipped_names",
    message = "bytes skipped in the files of names",
    rows = tally.skipped,
    count = tally.skipped:value "sum(bytes) or 0",
    example = false,
  }
  local hashes = hashes_of(trace)
  rows = rows
    :join(hashes:select("op_hash = hash", "op_found = text"), "op_hash")
    :join(hashes:select("type_hash = hash", "type_found = text"), "type_hash")
  trace:report {
    kind = "unknown_hashes",
    message = "operators that are shown by a hash, because Framework.hash_dic lacks it",
    rows = rows:where "op_is_text ~= 1 and not op_found",
    example = false,
  }
  return rows:select(
    "stream",
    "task",
    "block_dim",
    "op = if op_is_text == 1 then op_text else op_found or '#' .. op_hash end",
    "op_type = if type_is_text == 1 then type_text else type_found end"
  )
end

---Text in UTF-16 has zero bytes too, but starts with a byte-order mark.
---@param source lutra.Source
---@return boolean
local function is_binary(source)
  local head = source:bytes(1, 512)
  return head:find("\0", 1, true) ~= nil and not head:find "^\xff\xfe"
end

---The name of each task that is an operator. A type that is not given is taken from the name.
---@param trace lutra.Trace
---@return lutra.Table
function names.operators(trace)
  local rows = lutra
    .builder({
      "device:int",
      "stream:int",
      "task:int",
      "op:text",
      "op_type:text",
      "block_dim:int",
      "any_stream:bool",
    })
    :finish()
  for _, part in ipairs(files.open(trace, "tasks")) do
    local found
    if is_binary(part.source) then
      found = from_records(trace, part.source)
    else
      found = lines_of(trace, part.source, TASK_LINE):with("any_stream = task >= " .. UNIQUE_FROM)
    end
    rows = rows:concat(found:with("device = $device", part))
  end
  local types =
    dictionary(trace, "graph", GRAPH_LINE, "op", "op_type"):select("op", "listed = op_type")
  return rows
    :join(types, "op")
    :map("op", "implied:text", function(op)
      return op:match "([^/]+)%-op%d+$"
    end)
    :select(
      "device",
      "stream",
      "task",
      "op",
      "op_type = op_type or listed or implied",
      "block_dim",
      "any_stream = any_stream or false"
    )
end

---Adds `op` and `op_type` to rows that have a device, stream and task.
---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table
function names.add(trace, rows)
  local exact = trace.operators:group(
    { "device", "stream", "task" },
    { "op = last(op)", "op_type = last(op_type)" }
  )
  local by_task = trace.operators:where("any_stream"):group(
    { "device", "task" },
    { "task_op = last(op)", "task_op_type = last(op_type)" }
  )
  return rows
    :join(exact, { "device", "stream", "task" })
    :join(by_task, { "device", "task" })
    :with({ "op_type = if op then op_type else task_op_type end", "op = op or task_op" })
    :drop("task_op", "task_op_type")
end

return names
