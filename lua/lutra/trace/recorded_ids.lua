-- Text output shows the ids that were recorded, even where two threads or processes shared one.

-- For each table of owners: its column of ids and of recorded ids, and the columns of an answer that hold such ids.
local OWNERS = {
  { table = "threads", id = "tid", recorded = "os_tid", columns = { "tid", "other_tid", "track" } },
  { table = "processes", id = "pid", recorded = "os_pid", columns = { "pid", "process" } },
}

---@param rows lutra.Table
---@param name string # of a column of ids, which may be numbers or text
---@param renumbered lutra.Table # `id`, and the `recorded` one
---@return lutra.Table
local function replaced(rows, name, renumbered)
  local ids = rows:select { own = name, id = ("tostring(%s)"):format(name) }
  local found = ids:join(renumbered:with "id = tostring(id)", "id")
  if rows:select(name):columns()[1].type ~= "int" then
    found = found:with "recorded = tostring(recorded)"
  end
  return rows:beside(found:select { [name] = "recorded or own" })
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table
return function(trace, rows)
  local shown = rows
  for _, owner in ipairs(OWNERS) do
    local renumbered = trace
      :optional(owner.table, owner.id, owner.recorded)
      :rename({ id = owner.id, recorded = owner.recorded })
      :where "recorded and recorded ~= id"
    for _, name in ipairs(owner.columns) do
      if #renumbered > 0 and rows:has(name) then
        shown = replaced(shown, name, renumbered)
      end
    end
  end
  if shown == rows then
    return rows
  end
  return shown:with_note(rows:notes())
end
