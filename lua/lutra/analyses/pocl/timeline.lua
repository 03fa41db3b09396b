-- PoCL's events as the bars and instants of a timeline.
local phase_names = require "lutra.models.pocl.names"
local validate = require "lutra.analyses.common.validate"

local timeline = {}

local FOLLOWS = { queued = "submitted", submitted = "running", running = "complete" }
local LETTERS = { begin = "b", step = "n", ["end"] = "e" }

-- Added to the device's number.
local SERVER_PID = {}
for kind in ("request reply enqueue server_create server_free server_build"):gmatch "%S+" do
  SERVER_PID[kind] = 1000
end

---Which bars a command's line begins and ends. One is drawn only if the trace has both its ends.
---@param phase string
---@param before? string # the phases of the command's lines around it
---@param after? string
---@param is_paired boolean # it begins or ends the whole command, and the other end is there
---@return string # such as "command end begin"
local function command_case(phase, before, after, is_paired)
  local words = { "command" }
  if is_paired and phase == "queued" then
    table.insert(words, "open")
  end
  if FOLLOWS[before] == phase then
    table.insert(words, "end")
  end
  if after and FOLLOWS[phase] == after then
    table.insert(words, "begin")
  end
  if is_paired and phase == "complete" then
    table.insert(words, "close")
  end
  return table.concat(words, " ")
end

---@param kind string
---@param phase string
---@param before? string
---@param after? string
---@param is_paired boolean
---@return string? # the case of the layout's template, or nil if the line is not drawn
---@return string? # a message's `ph`
local function drawing(kind, phase, before, after, is_paired)
  if kind == "command" then
    return command_case(phase, before, after, is_paired)
  elseif phase == "step" or (LETTERS[phase] and is_paired) then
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
  local has_event = "kind in {'command', 'send', 'receive'}"
  local starts = rows:where "starts"
  if #starts:group "id" == #starts then
    return rows:with { key = ("if %s and event_id then event_id else id end"):format(has_event) }
  end
  return rows
    :over("event_id", { earlier = "count(starts) - 1" })
    :over({ "process", "event_id" }, { reuses = "last(if starts then earlier end) or 0" })
    :with {
      key = ("if %s and event_id then event_id + (reuses << 32) else id end"):format(has_event),
    }
end

---An object's event is filed under its context and its own id; the server's, as its messages are.
---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table
local function with_objects(trace, rows)
  local is_object = "kind in {'create', 'free', 'build'}"
  if not trace:has "object_events" then
    return rows
  end
  local objects = trace.object_events:where(is_object):beside(rows:where(is_object):select "label")
  local own = objects:select(
    "object",
    "context",
    "title = if label ~= tracepoint then 'kernel:' .. label end"
  )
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
---@return lutra.Table # for layouts/pocl; a line `is_incomplete` if its command or message lacks its begin or end
function timeline.rows(trace)
  validate.has_table(trace, "points", "PoCL events", "give a trace of PoCL")
  local rows = objects_to_write(trace):with {
    "is_point = phase in {'instant', 'step'}",
    "is_inside_command = kind == 'command' and not starts and phase ~= 'complete'",
    "is_incomplete = not (mate or is_point or is_inside_command)",
  }
  return with_phase_names(trace, rows)
end

return timeline
