-- For text output: a kernel's whole name would push the figures off the screen.
local LONG_NAME = 60 -- bytes
local IS_LONG = ("#tostring(name) > %d"):format(LONG_NAME)
local NOTE = "Names that end in ... are shortened; --format csv has them whole."

---@param slices lutra.Table # with `name` and `short_name`
---@return lutra.Table # `name` and `_short`, for each long name that has a short one
local function short_names(slices)
  return slices
    :select("name", "short_name")
    :distinct("name")
    :where(IS_LONG)
    :where("short_name ~= name")
    :select("name", "_short = short_name .. '...'")
end

---@param shown lutra.Table # the rows of a list, with their notes
---@param ... lutra.Table # the slices that it was made from
---@return lutra.Table
return function(shown, ...)
  if not shown:has "name" or #shown:where(IS_LONG) == 0 then
    return shown
  end
  local short = shown:head(0):select("name"):ensure "_short"
  for _, slices in ipairs { ... } do
    if slices:has "name" and slices:has "short_name" then
      short = short:concat(short_names(slices))
    end
  end
  local rows = shown:join(short:distinct "name", "name")
  if rows:value "count(_short)" == 0 then
    return shown
  end
  return rows:with("name = _short or name"):drop("_short"):with_note(shown:notes()):with_note(NOTE)
end
