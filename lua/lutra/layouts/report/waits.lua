-- The report's sections on what accelerators wait for: the host, or each other.
local collectives = require "lutra.analyses.collectives"
local gaps = require "lutra.analyses.gaps"
local html = require "lutra.layouts.report.html"

local waits = {}

local CAUSES = {
  host_wait = "waiting for the host",
  kernel_wait = "between kernels",
  launch = "from a launch to its start",
  other = "other",
}

local MEANINGS = "A device waits for the host if its next work was launched only after the gap began. "
  .. "Any other gap is between kernels if it is under %g us."

---@param trace lutra.Trace
---@param rows lutra.Table # with `device`, and in a job `rank`
---@return lutra.Table # with any `cause` in words. Those two are left out if there is only one device
local function readable(trace, rows)
  if rows:has "cause" then
    rows = rows:with("cause = $causes[cause] or cause", { causes = CAUSES })
  end
  local devices = trace.device_work:ensure("rank"):group { "rank", "device" }
  if #devices == 1 then
    return rows:ensure("rank"):drop("rank", "device")
  end
  return rows
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return string
local function by_host(trace, window)
  local split = gaps.split(trace, { from = window.from, to = window.to, by = "host" })
  local rows = split:where("cause == 'host_wait'"):drop("cause"):sort "-idle"
  if rows:value "count(host)" == 0 then
    return ""
  end
  rows = readable(trace, rows:with "host = host or '(no slice)'")
  return html.short_table("The waits for the host, by the slice that it was in", rows, "idle")
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function waits.idle_causes(trace, scope, add)
  if #trace.device_work == 0 then
    return
  end
  local window = trace:window(scope)
  local causes = gaps.by_cause(trace, window)
  local idle = causes:where("idle > 0"):sort("-idle"):drop "on_streams"
  if #idle == 0 then
    return
  end
  local parts =
    { html.short_table("Idle time by cause", readable(trace, idle), "idle", causes:notes()) }
  if idle:value "count(cause == 'host_wait')" > 0 then
    table.insert(parts, by_host(trace, window))
    if gaps.have_states(trace) then
      local states = trace:with_recorded_ids(gaps.by_state(trace, window)):drop "other_tid"
      local title = "The waits for the host, by what the launching thread was doing"
      table.insert(parts, html.short_table(title, readable(trace, states), "idle"))
    end
  end
  local longest = trace:with_recorded_ids(gaps.longest(trace, window))
  longest = readable(trace, html.since_start(trace, longest))
  table.insert(parts, html.short_table("The longest gaps", longest, "dur"))
  add("Idle causes", MEANINGS:format(gaps.BETWEEN_KERNELS / 1000), table.concat(parts))
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function waits.collectives(trace, scope, add)
  local window = trace:window(scope)
  if trace:narrow(trace.device_work, window):value "count(kind == 'communication')" == 0 then
    return
  end
  local operations, unmatched = collectives.list(trace, window)
  local note =
    "A rank waits until the last one joins a collective. The rest of its time there is the transfer."
  if #operations > 0 then
    local ranks = collectives.list(trace, { from = window.from, to = window.to, by = "rank" })
    local named = ranks:select("rank = 'rank ' .. rank"):beside(ranks:drop "rank")
    local body = html.short_table("By operation", operations, "total", operations:notes())
    if #ranks > 1 then
      local notes = ranks:without_notes(operations:notes()):notes()
      body = body .. html.short_table("By rank", named:sort "-wait", "wait", notes)
    end
    add("Collectives", note, body)
  elseif #unmatched > 0 then
    note = "None can be matched across ranks, so their time is not split into wait and transfer."
    add(
      "Collectives",
      note,
      html.short_table("By operation", unmatched, "total", operations:notes())
    )
  end
end

return waits
