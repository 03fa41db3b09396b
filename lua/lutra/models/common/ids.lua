-- Ids for threads and processes that would otherwise share a number with another.
local ids = {}

-- Linux's ids end at 4,194,304.
local FIRST = 1000000000

---@param rows lutra.Table
---@param column string
---@param taken lutra.Table # `id`: the numbers that are in use
---@return lutra.Table # with a number in that column that is in use nowhere, and differs for each row
function ids.with_fresh(rows, column, taken)
  local range = { base = FIRST, count = #rows }
  while #rows > 0 and taken:value("count(id > $base and id <= $base + $count)", range) > 0 do
    range.base = range.base + FIRST
  end
  return rows:with({ [column] = "$base + row()" }, range)
end

---Gives each owner of an id a number of its own. Of those that may keep theirs, the first does.
---@param owners lutra.Table # a row for each: its recorded `id`, and whether it `may_keep` that
---@param taken? lutra.Table # `id`: more numbers that are in use
---@return lutra.Table # with `unique`
function ids.made_unique(owners, taken)
  local rows = owners:over("id", "_keeps = not id or (may_keep and count(may_keep) == 1)")
  local others =
    ids.with_fresh(rows:where("not _keeps"):select {}, "_fresh", owners:select("id"):concat(taken))
  return rows:beside(others, "not _keeps"):with("unique = _fresh or id"):drop("_keeps", "_fresh")
end

return ids
