-- The messages of an .htrace. Each names the plugin that wrote it, and holds that plugin's data.
local lutra = require "lutra"
local sections = require "lutra.formats.htrace.sections"

local messages = {}

-- After damage, a message is found by its start: a length under 16 MiB, and then field 1, which is a short name.
local FRAME = lutra.record {
  size = "length + 4",
  { "length", "u32", at = 0 },
  magic = { "\0\n\0", at = 3, mask = "\xff\xff\x80" },
}

local MESSAGE = lutra.protobuf {
  { "plugin", "bytes", 1 },
  { "data", "bytes", 3 },
  { "clock_id", "int", 4 },
  { "seconds", "int", 5 },
  { "nanoseconds", "int", 6 },
}

-- What each plugin that is read gives.
local CONTENTS = {
  ["ftrace-plugin"] = "kernel",
  ["/data/local/tmp/libftrace_plugin.z.so"] = "kernel",
  ["ffrt-profiler"] = "ffrt",
  ["ffrt-profiler_config"] = "ffrt settings",
  ["memory-plugin"] = "memory",
  ["process-plugin"] = "processes",
}

local MOST_NAMED = 32 -- plugins that are not read

---@param trace lutra.Trace
---@param rows lutra.Table # messages that are not read
local function report_unread(trace, rows)
  local named = rows
    :where("not ends(plugin, '_config')")
    :with "plugin = match(plugin, '([%w_.-]+)$') or 'unnamed'"
  for _, plugin in named:group("plugin"):head(MOST_NAMED):rows() do
    trace:report {
      kind = "unread_" .. plugin:lower():gsub("%W", "_"),
      severity = "info",
      message = ("messages that are not read (%s)"):format(plugin),
      rows = named:where("plugin == $plugin", { plugin = plugin }),
    }
  end
end

---@param trace lutra.Trace
---@param rows lutra.Table
function messages.report_damaged(trace, rows)
  trace:report {
    kind = "damaged_message",
    message = "messages, or parts of them, left out because they are damaged",
    rows = rows,
  }
end

---@class lutra.HtraceFile
---@field messages lutra.Table # the fields of MESSAGE, and the `content` of those that are read
---@field snapshots integer[][] # the headers' clocks
---@field missing lutra.Table # `ts`: each position at which messages are missing
---@field is_cut boolean

---@type fun(trace: lutra.Trace): lutra.HtraceFile
messages.file = lutra.cached(function(trace)
  local found = sections.read(trace)
  local frames, tally = found.bodies:match(FRAME, { quiet = true })
  if #tally.skipped > 0 then
    local skipped = tally.skipped:group({}, { "offset = first(offset(raw))", "count = sum(bytes)" })
    sections.report_skipped(trace, skipped:get "offset", skipped:get "count")
  end
  local all = frames:select("body = sub(raw, 5)"):match("body", MESSAGE):drop "body"
  local damaged = all:where "damaged or not plugin"
  messages.report_damaged(trace, damaged)
  local rows =
    all:where("not damaged and plugin"):drop("damaged"):map("plugin", "content:text", CONTENTS)
  report_unread(trace, rows:where "not content")
  local position = "ts = position(raw)"
  return {
    messages = rows:where "content and data",
    snapshots = found.snapshots,
    missing = found.missing
      :concat(tally.skipped:select(position), damaged:select(position))
      :drop "raw",
    is_cut = found.is_cut,
  }
end)

---@param trace lutra.Trace
---@param content string # a value of CONTENTS
---@return lutra.Table # those messages, in the file's order
function messages.of(trace, content)
  return messages.file(trace).messages:where("content == $content", { content = content })
end

---Reads a repeated field, and warns of damage.
---@param trace lutra.Trace
---@param rows lutra.Table
---@param column string
---@param fields lutra.Protobuf
---@return lutra.Table # a row for each item that is whole
---@return lutra.Table # `ts`: each position at which some are not
function messages.items(trace, rows, column, fields)
  local items, walked = rows:explode(column, fields)
  local damaged = walked:where("damaged"):select({}):concat(items:where("damaged"):select {})
  messages.report_damaged(trace, damaged)
  if #damaged > 0 then
    items = items:where "not damaged"
  end
  return items:drop(column, "damaged"), damaged:select("ts = position(raw)"):drop "raw"
end

---@param rows lutra.Table # parts of the file
---@param holes lutra.Table # `ts`: positions in it
---@return lutra.Table # with `holes`: how many of those come before each
function messages.count_holes(rows, holes)
  local counted = rows:select("ts = position(raw)"):asof(holes:sort("ts"):with "holes = row()")
  return rows:beside(counted:select "holes = holes or 0")
end

return messages
