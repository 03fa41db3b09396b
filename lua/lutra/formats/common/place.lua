-- Where a rank stands in its job.
local places = {}

---@class lutra.JobPlace
---@field rank? integer
---@field world_size? integer # if it is stated
---@field least_size? integer # of the job, by its largest group; or 0

---@param rank? integer
---@param world_size? integer
---@param sizes table<string, integer> # of its groups
---@return lutra.JobPlace
function places.by_groups(rank, world_size, sizes)
  local least = 0
  for _, size in pairs(sizes) do
    least = math.max(least, size, (rank or 0) + 1)
  end
  return { rank = rank, world_size = world_size, least_size = least }
end

---@param place lutra.JobPlace
---@return integer? # the job's size, or else its lower bound
local function size_of(place)
  if place.world_size or place.least_size == 0 then
    return place.world_size
  end
  return place.least_size
end

---@param work lutra.Table
---@param place lutra.JobPlace
---@return lutra.Table # with `rank` and `world_size`, if they are known
function places.added_to(work, place)
  for column, value in pairs { rank = place.rank, world_size = size_of(place) } do
    work = work:with({ [column] = "$value" }, { value = value })
  end
  return work
end

---@param facts lutra.Fact[] # which gains the rank, if it is known
---@param place lutra.JobPlace
function places.add_fact(facts, place)
  if place.rank and place.world_size then
    table.insert(facts, { "rank", ("%d of %d"):format(place.rank, place.world_size) })
  elseif place.rank and size_of(place) then
    table.insert(facts, { "rank", ("%d of at least %d"):format(place.rank, place.least_size) })
  elseif place.rank then
    table.insert(facts, { "rank", place.rank })
  end
end

return places
