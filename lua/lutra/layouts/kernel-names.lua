-- For people: a kernel's whole name would push the figures off the screen.

local LONG_NAME = 60 -- bytes
local IS_LONG = ("sub(name .. '', %d, -1) ~= ''"):format(LONG_NAME + 1)

local NOTE = "Names that end in ... are shortened; --format csv has them whole."

---@param slices lutra.Table
---@return lutra.Table? # `name` and `_short`, for each long name that has a short one
local function short_names(slices)
  if not (slices:has "name" and slices:has "short_name") then
    return nil
  end
  local firsts = slices:select("name", "number = row()"):group("name", "number = first(number)")
  return slices
    :pick(firsts:where(IS_LONG), "number")
    :where("short_name ~= name")
    :select("name", "_short = short_name .. '...'")
end

---@param shown lutra.Table # the rows of a list, with their notes
---@param ... lutra.Table # the slices that it was made from
---@return lutra.Table
return function(shown, ...)
  local short
  for _, slices in ipairs(shown:has "name" and #shown:where(IS_LONG) > 0 and { ... } or {}) do
    local more = short_names(slices)
    short = short and short:concat(more) or more
  end
  local rows = short and shown:join(short:group("name", "_short = first(_short)"), "name")
  if not rows or rows:value "count(_short)" == 0 then
    return shown
  end
  return rows:with("name = _short or name"):drop("_short"):with_note(shown:notes()):with_note(NOTE)
end
