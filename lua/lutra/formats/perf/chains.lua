-- Completes the chains of addresses that are not, or not wholly, in their samples.
local fields = require "lutra.formats.perf.fields"
local file_of = require "lutra.formats.perf.file"
local lutra = require "lutra"
local records = require "lutra.formats.perf.records"

local MADE = lutra.record { size = "size + 4", { "size", "u32", at = 0 } }
local USER, DEFERRED = ("<i8"):pack(-512), -640
local MOST_FRAMES = 8000 -- as many as fit in a sample

---@param samples lutra.Table
---@param keys string[] # columns
---@param make fun(...): string # the chain, for the values of those
---@return lutra.Table # with a new `chain`
local function remade(samples, keys, make)
  return samples
    :per(keys, function(distinct)
      local chains = {}
      for row, first, second in distinct:rows(table.unpack(keys)) do
        chains[row] = ("<s4"):pack(make(first, second))
      end
      return lutra
        .source_of(table.concat(chains))
        :match(MADE)
        :select("made = sub(raw, 5)")
        :drop "raw"
    end)
    :with("chain = made")
    :drop "made"
end

---@param part lutra.Cursor
---@return table<integer, table<integer, integer>> # for each pid, the value of each node
local function hiperf_nodes(part)
  local processes = {}
  for _ = 1, part:read "I4" do
    local pid, _, count = part:read "I4I4I4"
    local nodes = {}
    for _ = 1, count do
      local node, value = part:read "I4i8"
      nodes[node] = value
    end
    nodes[0] = nil -- a caller of 0 ends a stack
    processes[pid] = nodes
  end
  return processes
end

local NODE = lutra.record { { "node", "u64", at = 0, bits = 23 } }

---hiperf's --dedup_stack keeps a tree of addresses for each process, and a node of it at the end of a sample.
---@param samples lutra.Table
---@param part lutra.Cursor
---@return lutra.Table
local function from_hiperf_tree(samples, part)
  local processes = hiperf_nodes(part)
  local rows = samples
    :match("if #chain == 0 then sub(raw, -8) end", NODE)
    :with "place = if node then pid * (1 << 23) + node end"
  return remade(rows, { "place", "chain" }, function(place, chain)
    if not place then
      return chain
    end
    local nodes, words = processes[place >> 23] or {}, {}
    local value = nodes[place & 0x7fffff]
    while value and #words < MOST_FRAMES do
      local address, caller = value & (1 << 40) - 1, value >> 40 & 0x7fffff
      if value < 0 then
        address = address | -1 << 40
      end
      table.insert(words, ("<i8"):pack(address))
      value = nodes[caller]
    end
    return table.concat(words)
  end):drop("node", "place")
end

local ENDING = lutra.record { { "marker", "i64", at = 0 }, { "cookie", "i64", at = 8 } }
local LATER = lutra.record { { "cookie", "i64", at = 8 }, { "count", "u32", at = 16 } }

---The kernel may defer the user's part of a chain to a record of its own. A marker and a cookie then end the sample's.
---@param samples lutra.Table
---@param deferred lutra.Table # those records
---@return lutra.Table
local function with_deferred(samples, deferred)
  local later = deferred:match("raw", LATER):select("cookie", "user = sub(raw, 25, 24 + 8 * count)")
  local rows = samples
    :match("sub(chain, -16)", ENDING)
    :with({
      "cookie = if marker == $deferred then cookie end",
      "chain = sub(chain, 1, if cookie then -17 else -1 end)",
    }, { deferred = DEFERRED })
    :join(later:drop("raw"):distinct "cookie", "cookie")
  return remade(rows, { "chain", "user" }, function(own, user)
    if user then
      return own .. USER .. user
    end
    return own
  end):drop("marker", "cookie", "user")
end

---@param trace lutra.Trace
---@return lutra.Table # as `fields.samples` gives, with whole chains
return function(trace)
  local file, samples = file_of(trace), fields.samples(trace)
  local deferred = records.of_type(file.others, "deferred_chain")
  if #samples > 0 and file.features.hiperf_stacks then
    return from_hiperf_tree(samples, file.features.hiperf_stacks)
  elseif #samples > 0 and #deferred > 0 then
    return with_deferred(samples, deferred)
  end
  return samples
end
