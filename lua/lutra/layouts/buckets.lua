-- An answer for each bucket of time, as --every asks.
local buckets = {}

---@param rows lutra.Table # with `bucket`, which is null if there are none; each bucket's in their order
---@param options table # with `every`, `top`, and what `arranged` takes
---@param note? string
---@return lutra.Table # the first rows of each bucket, with `bucket` as the first column; or of all, without it
function buckets.top(rows, options, note)
  rows = rows:arranged(options)
  if not options.every then
    return rows:drop("bucket"):with_note(note):top(options.top)
  end
  local ordered = rows:select("bucket"):beside(rows):sort "bucket"
  local first =
    ordered:over("bucket", "_place = count()"):where("_place <= $top", options):drop "_place"
  local cut = "These are the first %d rows of each bucket, %d of %d; --top 0 shows all."
  return first
    :with_note(note)
    :with_note(#first < #rows and cut:format(options.top, #first, #rows) or nil)
end

return buckets
