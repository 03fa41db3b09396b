-- From chains of addresses to frames. Samples differ mostly in their innermost address, so that is split off. Only
-- the distinct chains of callers are then taken apart, and each distinct address is named once.
local events = require "lutra.formats.perf.events"
local lutra = require "lutra"
local mappings = require "lutra.formats.perf.mappings"
local named = require "lutra.formats.perf.names"

local MODES = mappings.MODES
local USUAL_MAX_STACK = 127

-- The highest values in a chain are markers, which say in what mode the following addresses are.
local IS_MARKER = "(%s >= 0xfffffffffffff001)"
local MODE_OF =
  "if %s == 0xffffffffffffff80 then $kernel elseif %s == 0xfffffffffffffe00 then $user else 0 end"

local WORD = lutra.record { size = 8, { "address", "u64", at = 0 } }
local START = lutra.record {
  { "word1", "u64", at = 0 },
  { "word2", "u64", at = 8 },
  { "word3", "u64", at = 16 },
}

---The first address of a chain repeats the sample's own, which is so used only if the chain has none.
---@param samples lutra.Table
---@return lutra.Table # version, mode and address of each one's leaf, and the bytes of its `callers`
local function leaves_of(samples)
  return samples
    :match("chain", START)
    :with({
      ("markers = if not %s then 0 elseif not %s then 1 else 2 end"):format(
        IS_MARKER:format "word1",
        IS_MARKER:format "word2"
      ),
      "marker = if markers == 1 then word1 elseif markers == 2 then word2 end",
      "leaf = if markers == 0 then word1 elseif markers == 1 then word2 else word3 end",
      ("has_leaf = leaf ~= nil and not %s"):format(IS_MARKER:format "leaf"),
    })
    :select({
      "version",
      ("mode = if marker and has_leaf then %s else misc & 7 end"):format(
        MODE_OF:format("marker", "marker")
      ),
      "address = if has_leaf then leaf else address end",
      "callers = sub(chain, 8 * markers + (if has_leaf then 9 else 1 end))",
    }, MODES)
    :drop "raw"
end

---@param rows lutra.Table
---@param keys string[]
---@return lutra.Table # for each row, the `number` of its keys among the distinct ones
---@return lutra.Table # those
local function numbered(rows, keys)
  local found = rows:select(keys):head(0)
  local numbers = rows:select(keys):per(keys, function(distinct)
    found = distinct
    return distinct:select "number = row()"
  end)
  return numbers:select "number", found
end

local PLACE = { "version", "mode", "address" }

---@param chains lutra.Table # version, mode, callers
---@return lutra.Table # a row for each caller, the outermost first: its `chain`, and the number of its `place`
---@return lutra.Table # the places
local function callers_of(chains)
  local words = chains
    :with("chain = row()")
    :explode("callers", WORD)
    :drop("raw", "callers")
    :over(
      "chain",
      ("mode = last(if %s then %s end) or mode"):format(
        IS_MARKER:format "address",
        MODE_OF:format("address", "address")
      ),
      MODES
    )
    :where("not " .. IS_MARKER:format "address")
  local numbers, places = numbered(words, PLACE)
  local rows = words:select("chain"):beside(numbers:select "place = number")
  return rows:pick(rows, ("%d - row()"):format(#rows + 1)), places
end

---@param trace lutra.Trace
---@param samples lutra.Table # with attribute, depth, and whether it `has_user_caller` and its root `is_unmapped`
---@return lutra.Table # the `flaw` of each
local function flaws_of(trace, samples)
  local seen = samples:group(
    "attribute",
    { "deepest = max(depth)", "has_user_callers = count(has_user_caller) > 0" }
  )
  local kinds = events.listed(trace):with("attribute = row()"):join(seen, "attribute"):select({
    "lacks_callers = deepest == 1 and not has_chain or omits_user_frames and not has_user_callers",
    "limit = max_stack or (if deepest == $usual then deepest end)",
  }, { usual = USUAL_MAX_STACK })
  return samples
    :beside(kinds:pick(samples, "attribute"))
    :select "flaw = if lacks_callers then 'no callers' elseif depth == limit then 'cut' elseif is_unmapped then 'broken' end"
end

---@param trace lutra.Trace
---@param samples lutra.Table # in order of time, with attribute, misc, ts, pid, address and chain
---@return lutra.Table # `stack_frames`, as the model takes it
---@return lutra.Table # for each sample, its `frame` and its `flaw`
return function(trace, samples)
  local leaves = leaves_of(mappings.with_versions(trace, samples))
  local chain_numbers, chains = numbered(leaves, { "version", "mode", "callers" })
  local leaf_numbers, leaf_places = numbered(leaves, PLACE)
  local callers, caller_places = callers_of(chains)
  local places = named(trace, caller_places:concat(leaf_places))
  local functions, names = numbered(places, { "name", "module", "kind" })
  places = places:beside(functions):select(
    { "number", "is_user = mode == $user", "is_unmapped = is_user and not module" },
    MODES
  )

  callers = callers
    :beside(places:pick(callers, "place"))
    :with("parent = if chain[row() - 1] == chain then row() - 1 end")
    :paths "number"
  local by_chain = callers:group("chain", {
    "caller = last(node)",
    "callers = count()",
    "has_user_caller = first(is_user)",
    "has_unmapped_root = first(is_unmapped)",
  })
  local tree = callers:distinct("node"):select("number", "parent")
  tree = tree:select("number"):beside(callers:select("parent = node"):pick(tree, "parent"))

  local rows = chain_numbers
    :select("chain = number")
    :join(by_chain, "chain")
    :beside(places:pick(leaf_numbers, "number + " .. #caller_places))
    :beside(leaves:select "address")
  local ends, leaf_frames = numbered(rows:with "parent = caller", { "parent", "number" })
  local frames = tree:concat(leaf_frames)
  local flaws = flaws_of(
    trace,
    rows:beside(samples:select "attribute"):with {
      "depth = (callers or 0) + 1",
      "is_unmapped = if callers then has_unmapped_root else is_unmapped end",
    }
  )
  return frames:select("parent"):beside(names:pick(frames, "number")),
    ends
      :beside(rows:select "address")
      :select("frame = if address then number + " .. #tree .. " end")
      :beside(flaws:drop "raw")
end
