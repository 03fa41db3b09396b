local layout = require "lutra.layouts.pocl"
local lutra = require "lutra"
local phase_names = require "lutra.models.pocl.names"

local FOLLOWS = { queued = "submitted", submitted = "running", running = "complete" }
local LETTERS = { begin = "b", step = "n", ["end"] = "e" }

-- Added to the device's number.
local SERVER_PID = {}
for kind in ("request reply enqueue server_create server_free server_build"):gmatch "%S+" do
  SERVER_PID[kind] = 1000
end

---Which bars a line begins and ends. One is drawn only if the trace has both its ends.
---@param kind string
---@param phase string
---@param before? string # the phases of the lines around it, of the same command or message
---@param after? string
---@param paired boolean # it begins or ends the whole, and the other end is there
---@return string? case
---@return string? ph
local function drawing(kind, phase, before, after, paired)
  if kind == "command" then
    local ends, begins = FOLLOWS[before] == phase, after ~= nil and FOLLOWS[phase] == after
    return layout.command_case(
      paired and phase == "queued",
      ends,
      begins,
      paired and phase == "complete"
    )
  elseif phase == "step" or (LETTERS[phase] and paired) then
    return "message", LETTERS[phase]
  elseif LETTERS[phase] then
    return nil
  elseif kind == "request" or kind == "reply" then
    return "server_message"
  end
  return "object"
end

---Viewers pair on the id alone, so a command whose id another has had gets 2^32 more for each.
---@param rows lutra.Table
---@return lutra.Table
local function with_unique_keys(rows)
  local key = "(kind == 'command' or kind == 'send' or kind == 'receive') and %s or id"
  local starts = rows:where "starts"
  if #starts:group "id" == #starts then
    return rows:with { key = key:format "event_id" }
  end
  return rows:over("event_id", { earlier = "count(starts) - 1" }):over(
    { "process", "event_id" },
    { key = key:format "event_id + ((last(starts and earlier) or 0) << 32)" }
  )
end

---An object's event is filed under its context and its own id; the server's, as its messages are.
---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table
local function with_objects(trace, rows)
  local is_object = "kind == 'create' or kind == 'free' or kind == 'build'"
  if not trace:has "object_events" then
    return rows
  end
  local objects = trace.object_events:where(is_object):beside(rows:where(is_object):select "label")
  local own =
    objects:select("object", "context", "title = label ~= tracepoint and 'kernel:' .. label")
  return rows
    :beside(own, is_object)
    :with { key = "object or key", pid = "context or pid", label = "title or label" }
end

---@param trace lutra.Trace
---@return lutra.Table
local function objects_to_write(trace)
  local points = trace.points:where "kind and phase"
  local chains = points:over({ "process", "tracepoint", "kind", "id" }, {
    "chain = first(row())",
    "before = prev(phase)",
    "after = next(phase)",
    "starts = kind == 'command' and (phase == 'queued' or not before or before == 'complete')",
  })
  local rows = chains
    :pair({
      by = "chain",
      open = "phase == 'queued' or phase == 'begin'",
      close = "phase == 'complete' or phase == 'end'",
    })
    :map({ "kind", "phase", "before", "after", "mate ~= nil" }, { "case:text", "ph:text" }, drawing)
    :with({
      time = "ts - $origin",
      pid = "(device or 0) + ($server[kind] or 0)",
    }, { origin = trace.points:value "min(ts) or 0", server = SERVER_PID })
  return with_objects(trace, with_unique_keys(rows)):where "time and key"
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table
local function with_phase_names(trace, rows)
  local names = phase_names(trace)
  if not next(names) then
    return rows
  end
  return rows:with(
    { "phase = $names[phase] or phase", "before = $names[before] or before" },
    { names = names }
  )
end

---@param trace lutra.Trace
local function report_what_is_left_out(trace)
  local others = #trace.events - #trace.points
  trace:report {
    kind = "other_events",
    message = "events left out because they are not PoCL's",
    count = others,
  }
end

return lutra.command {
  summary = "Convert a PoCL trace to Chrome's JSON, for Perfetto and other viewers",
  group = "convert",
  input = {
    name = "INPUT",
    default = "trace.txt",
    help = "babeltrace's text, a CTF folder or PoCL's log",
  },
  needs = { "events", "points", may_be_empty = true },
  own_output = true,
  options = {
    { "-o --output --out", value = "OUTPUT", default = "trace.json", help = "the file to write" },
  },
  run = function(trace, options)
    if #trace.events > 0 then
      trace:need(
        trace.points,
        "PoCL events",
        "record with: lttng enable-event -u 'pocl_trace:*,pocld_trace:*'"
      )
    end
    local rows = objects_to_write(trace)
    lutra.save(options.output, function(file)
      layout.trace:write(file, with_phase_names(trace, rows))
    end)
    trace:report {
      kind = "incomplete",
      message = "lines whose command or message lacks its begin or end, so that not all its bars are drawn",
      rows = rows
        :where("not mate and phase ~= 'instant'")
        :where "phase ~= 'step' and (kind ~= 'command' or starts or phase == 'complete')",
    }
    report_what_is_left_out(trace)
    if options.output ~= "-" then
      print(("parsed %d lines, exiting"):format(#trace.events))
    end
  end,
}
