local events = require "lutra.analyses.events"
local lutra = require "lutra"

---@class lutra.EventsOptions: lutra.Options
---@field name? string

return lutra.command {
  summary = "Count a trace's events by name, or list one kind with a column for each field",
  group = "contents",
  description = "If a field has the same name as a column of the table events, it is renamed field_NAME. "
    .. "--by counts the events for each value of those columns.",
  common = { "from", "to", "where", "process", "thread", "by", "sort", top = 0 },
  options = {
    { "name", help = "the event, such as sched_switch" },
  },
  ---@param options lutra.EventsOptions
  run = function(trace, options)
    trace:need("events", "events", "lutra table lists the tables that it has")
    if not trace.events:has "name" then
      lutra.fail(trace.name .. " has events with no names; lutra table prints them")
    end
    local rows = trace.events
    if options.name then
      rows = events.named(trace, options.name)
    end
    rows = trace:narrow(trace:owned_by(rows, options), options)
    if options.by or not options.name then
      local counts = rows:group(options.by or "name", "count = count()")
      return counts:sort("-count", counts:columns()[1].name):listed(options)
    end
    rows = rows:listed(options)
    return rows,
      function(file)
        trace:with_recorded_ids(rows):drop("name"):with_note(rows:notes()):write(file)
      end
  end,
}
