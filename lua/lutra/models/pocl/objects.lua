-- OpenCL's objects, and the builds of programs.
local objects = {}

---Some events fire twice, identically: before the work and after it.
---@param events lutra.Table # object_events
---@return lutra.Table # the first of each two, with the `dur` up to the second
local function first_of_twins(events)
  return events
    :over(
      { "process", "side", "change", "type", "object" },
      { "nth = count()", "dur = next(ts) - ts" }
    )
    :where "nth % 2 == 1"
end

---@param events lutra.Table # object_events
---@return lutra.Table
function objects.builds(events)
  return first_of_twins(events:where "change == 'build'"):with "program = object"
end

---@param events lutra.Table # object_events
---@return lutra.Table # a row for each object that is created
function objects.all(events)
  local changes = events:where("change ~= 'build'"):with "order = row()"
  return changes
    :where("side == 'client'")
    :concat(first_of_twins(changes:where "side == 'server'"))
    :sort("order")
    :over(
      { "process", "side", "type", "object" },
      { freed = "if next(change) == 'free' then next(ts) end" }
    )
    :where("change == 'create'")
    :with { id = "object", created = "ts", create_dur = "dur" }
end

return objects
