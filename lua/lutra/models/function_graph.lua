-- The entries and exits of the kernel's function_graph tracer, as slices.
local coverage = require "lutra.models.common.coverage"
local losses = require "lutra.models.kernel.losses"
local lutra = require "lutra"
local names = require "lutra.models.kernel.names"

-- stylua: ignore
local takes = {
  function_events = { "ts", "cpu", "tid", "enters", "name", optional = { "depth" } },
  losses          = { "ts", optional = { "cpu" } },
}

local gives = { slices = { "ts", "dur", "name", more = true } }

---@type table<string, lutra.ModelMaker>
local tables = {}

---An entry is closed by the next event at its depth, so one that lacks its exit does not disturb the others.
---@param trace lutra.Trace
---@param given lutra.Given
---@return lutra.Table # the events, with an entry's `dur`, and whether an exit `closes` one
local function paired(trace, given)
  local rows = losses
    .count(given.function_events, given.losses)
    :with({
      -- Every CPU has an idle thread, and all of them have the id 0.
      "track = if tid == 0 then 'swapper/' .. cpu else tostring(tid) end",
      "tid = if tid ~= 0 then tid end",
    })
    :over({ "track", "depth", "losses" }, {
      "closes = not enters and prev(enters) and prev(name) == name",
      "dur = if next(closes) then next(ts) - ts end",
    })
  return rows:beside(coverage.unseen(trace, rows:select("ts", "dur", "tid")))
end

function tables.slices(trace, given)
  if #given.function_events == 0 then
    return given.function_events:select("ts", "dur = ts - ts", "name")
  end
  local rows = paired(trace, given):join(trace.threads:select("tid", "process = pid"), "tid")
  local slices = rows
    :where("dur and not is_unseen")
    :select("ts", "dur", "name", "category = 'kernel'", "process", "track", "tid", "async = false")
    :nest("track")
    :drop "parent"
  local loose = rows:where("is_unseen or not (dur or closes)"):select {
    "ts",
    "kind = if enters and not dur then 'unfinished' else 'untimed' end",
    "name",
    "process",
    "track",
    "tid",
  }
  return names.on_slices(trace, slices), loose
end

return lutra.model {
  summary = "The kernel's function graph: from entries and exits to slices",
  takes = takes,
  gives = gives,
  tables = tables,
}
