-- Operations in time. A span is `[ts, ts + dur)`; one with a null or negative `dur` takes no part.
-- No input need be sorted.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"
local units = require "lutra.base.units"

---@class lutra.Table
local Table = require "lutra.table.class"

---@param rows lutra.Table
---@param name "ts"|"dur"
---@return lutra.Column # of signed integers
local function times(rows, name)
  local column = rows:_column(name)
  if column:type() == "uint" then
    return rows:_evaluate(("scale(%s, 1, 1)"):format(name))
  elseif column:type() ~= "int" and column:type() ~= "null" then
    local kind = column:type():gsub("symbol", "text")
    errors.misuse("the column '%s' must be whole nanoseconds, not %s", name, kind)
  end
  return column
end

---@param rows lutra.Table
---@param other lutra.Table
local function check_clocks(rows, other)
  local own, theirs = rows:unit "ts", other:unit "ts"
  if own and theirs and (own == "ticks") ~= (theirs == "ticks") then
    errors.misuse "one table counts ticks of unknown length, which cannot be mixed with times"
  end
end

---@param rows lutra.Table
---@param other lutra.Table
---@param keys? string|string[]
---@return lutra.Column groups
---@return lutra.Column other_groups # numbered alike
---@return lutra.Table # the other table without its keys
local function matched(rows, other, keys)
  Table._expect(other, "the other table")
  check_clocks(rows, other)
  local own, theirs, rest = rows:_keys_with(other, keys)
  if #own == 0 then
    return rows:_groups(), other:_groups(), rest
  end
  local groups, other_groups = core.number_keys(own, #rows, theirs, #other)
  return groups, other_groups, rest
end

---Takes the results of one of the core's sweeps.
---@param operation string
---@param columns? lutra.Column[]
---@param problem? string
---@return lutra.Column[]
local function swept(operation, columns, problem)
  return columns or errors.mistake_in(operation, assert(problem))
end

---@param rows lutra.Table
---@param pieces lutra.Column[] # the row, start and length of each
---@return lutra.Table # a row for each piece, with its `ts` and `dur`
local function as_pieces(rows, pieces)
  local starts, lengths = pieces[2]:with_unit(rows:unit "ts"), pieces[3]:with_unit(rows:unit "dur")
  return rows:_take(pieces[1]):_extended({ "ts", "dur" }, { starts, lengths })
end

---@param rows lutra.Table
---@param added string[]
local function refuse_taken(rows, added)
  for _, name in ipairs(added) do
    if rows:has(name) then
      errors.misuse("the table has a column '%s' already; rename or drop it with select", name)
    end
  end
end

---@param extra any # an argument after the keys
local function refuse_extra_key(extra)
  if type(extra) == "string" then
    errors.misuse('give several keys as one list, such as { "cpu", "%s" }', extra)
  end
end

---In order of `ts`. Rows of one instant come in the order of the capture, if they know their place
---in it; and otherwise in that of the keys, and then of the table. If no row moves, it gives the
---table itself.
---@param ... string # keys
---@return lutra.Table
function Table:by_time(...)
  local places = self:_places()
  local merged = (places or not ...)
    and core.merge(times(self, "ts"), places or core.constant(0, #self))
  if merged == true then
    return self
  elseif merged then
    return self:_take(merged --[[@as lutra.Column]])
  elseif places then
    return self:sort("ts", "position(raw)")
  end
  return self:sort("ts", ...)
end

---Each row, with the other columns of the last row of `other` whose `ts` is not after its own, or
---with nulls.
---@param other lutra.Table
---@param keys? string|string[] # as for `join`
---@param options? { ties?: "capture" } # both go `by_time`, and at one instant only earlier rows count
---@return lutra.Table
function Table:asof(other, keys, options)
  refuse_extra_key(options)
  errors.expect_keys(options or {}, { "ties" }, "asof")
  local rows, ties = self, options and options.ties
  if ties then
    Table._expect(other, "the other table")
    if ties ~= "capture" then
      errors.misuse("%s", errors.unknown("tie", ties, { "capture" }))
    end
    rows, other = rows:by_time(), other:by_time()
  end
  local groups, other_groups, rest = matched(rows, other, keys)
  local added = rest:ensure("ts"):drop "ts"
  added = rows:_unclashed(added)
  local left = { groups, times(rows, "ts"), core.constant(0, #rows), ties and rows:_places() }
  local right =
    { other_groups, times(other, "ts"), core.constant(0, #other), ties and other:_places() }
  return rows:_with_rows_of(added, swept("asof", core.latest(left, right))[1])
end

---@param rows lutra.Table
---@param groups lutra.Column
---@return lutra.Spans
local function spans_of(rows, groups)
  return { groups, times(rows, "ts"), times(rows, "dur") }
end

---Each row, with the other columns of the innermost span around its `ts`, or with nulls. Of the spans around
---it, that is the one that starts last, and then the shortest.
---@param spans lutra.Table
---@param keys? string|string[] # as for `join`
---@return lutra.Table
function Table:enclosing(spans, keys, ...)
  refuse_extra_key(...)
  local groups, other_groups, rest = matched(self, spans, keys)
  local added = self:_unclashed(rest:ensure("ts", "dur"):drop("ts", "dur"))
  local instants = { groups, times(self, "ts"), core.constant(0, #self) }
  local found = swept("enclosing", core.enclosing(instants, spans_of(spans, other_groups)))
  return self:_with_rows_of(added, found[1])
end

---@param rows lutra.Table
---@param name "address"|"size"
---@return lutra.Column
local function integers(rows, name)
  local column = rows:_column(name)
  if not lists.has({ "int", "uint", "null" }, column:type()) then
    errors.misuse("the column '%s' must hold integers", name)
  end
  return column
end

---Each row, with the other columns of the latest range that holds its `address` at its `ts`, or with nulls.
---@param ranges lutra.Table # from `ts` on, each holds `size` addresses from its `address`
---@param keys? string|string[] # as for `join`
---@return lutra.Table
function Table:covering(ranges, keys, ...)
  refuse_extra_key(...)
  local groups, other_groups, rest = matched(self, ranges, keys)
  local left = { groups, times(self, "ts"), core.constant(0, #self) }
  local right = { other_groups, times(ranges, "ts"), core.constant(0, #ranges) }
  local addresses, starts, sizes =
    integers(self, "address"), integers(ranges, "address"), integers(ranges, "size")
  local added = self:_unclashed(rest:drop("ts", "address", "size"))
  local found = swept("covering", core.covering(left, right, addresses, starts, sizes))
  return self:_with_rows_of(added, found[1])
end

---A row for each pair of spans that share any time, with the columns of both, and the `ts` and
---`dur` of what they share.
---@param other lutra.Table
---@param keys? string|string[] # as for `join`
---@return lutra.Table
function Table:intersect(other, keys, ...)
  refuse_extra_key(...)
  local groups, other_groups, rest = matched(self, other, keys)
  local added = rest:ensure("ts", "dur"):drop("ts", "dur")
  added = self:_unclashed(added)
  local pieces =
    swept("intersect", core.intersect(spans_of(self, groups), spans_of(other, other_groups)))
  return as_pieces(self, pieces):_with_rows_of(added, pieces[4])
end

---The pieces of each span that no span of `other` covers.
---@param other lutra.Table
---@param keys? string|string[] # as for `join`
---@return lutra.Table
function Table:subtract(other, keys, ...)
  refuse_extra_key(...)
  local groups, other_groups = matched(self, other, keys)
  local left, right = spans_of(self, groups), spans_of(other, other_groups)
  return as_pieces(self, swept("subtract", core.subtract(left, right)))
end

---The intervals that any span of a key covers, in order of time: the keys, `ts` and `dur`.
---@param keys? lutra.Definitions
---@return lutra.Table
function Table:union(keys, ...)
  refuse_extra_key(...)
  Table._spare_keys(keys, { "ts", "dur" })
  local groups, key_columns = self:_groups(keys)
  local pieces = swept("union", core.unite(spans_of(self, groups)))
  return as_pieces(key_columns:beside(self:select("ts", "dur")), pieces)
end

---Every row, with its `depth` from 0, the row number of its `parent`, and `self`: the time that none
---of its children covers. In order of `ts` and then longest first, the parent is the nearest earlier
---span of the key that holds it whole.
---@param keys? lutra.Definitions
---@return lutra.Table
function Table:nest(keys, ...)
  refuse_extra_key(...)
  local names = { "depth", "parent", "self" }
  refuse_taken(self, names)
  local columns = swept("nest", core.nest(spans_of(self, (self:_groups(keys)))))
  columns[3] = columns[3]:with_unit(self:unit "dur")
  return self:_extended(names, columns)
end

---@param width any
---@return integer
local function checked_width(width)
  local whole = width
  if type(width) == "string" then
    whole = units.duration(width)
  end
  whole = math.type(whole) and math.tointeger(whole)
  if not whole or whole <= 0 then
    errors.misuse(
      "the width must be a number of nanoseconds or a text with a unit, such as '1ms', and above 0, not %s",
      width
    )
  end
  return whole --[[@as integer]]
end

---The spans, cut at each multiple of the width. `bucket` is the multiple at or before each piece. How
---a span's `self` is shared among its pieces is not known here, unless it is all of the span or none.
---@param width integer|string # in nanoseconds, or such as "1ms"
---@param keys? lutra.Definitions # if given, the pieces are sorted by these and then by `bucket`
---@return lutra.Table
function Table:buckets(width, keys, ...)
  refuse_extra_key(...)
  refuse_taken(self, { "bucket" })
  local values = { width = checked_width(width) }
  local pieces = swept("buckets", core.cut(spans_of(self, (self:_groups())), values.width))
  local has_self = self:has "self" and self:unit "self" == self:unit "dur"
  local rows = self
  if has_self then
    rows = rows:with "_whole = dur"
  end
  rows = as_pieces(rows, pieces):with("bucket = ts - number(ts % $width)", values)
  if has_self then
    rows = rows
      :with("self = if self == _whole then dur elseif dur == _whole or self == 0 then self end")
      :drop "_whole"
  end
  local order = lists.map(expression.definitions(keys), function(key)
    return key.text
  end)
  if #order == 0 then
    return rows
  end
  return rows:sort(lists.extend(order, { "bucket" }))
end
