-- From chains of addresses to frames. Samples differ mostly in their innermost address, so that is split off. Only
-- the distinct chains of callers are then taken apart, and each distinct address is named once.
local events = require "lutra.formats.perf.events"
local lutra = require "lutra"
local mappings = require "lutra.formats.perf.mappings"
local with_names = require "lutra.formats.perf.names"

local MODES = mappings.MODES
local USUAL_MAX_STACK = 127

-- The highest values in a chain are markers, which say in what mode the following addresses are.
local FIRST_MARKER = "0xfffffffffffff001"
local MODE_OF = ("if word == 0xffffffffffffff80 then %d elseif word == 0xfffffffffffffe00 then %d else 0 end"):format(
  MODES.kernel,
  MODES.user
)

local WORD = lutra.record { size = 8, { "word", "u64", at = 0 } }
local START = lutra.record {
  { "word1", "u64", at = 0 },
  { "word2", "u64", at = 8 },
  { "word3", "u64", at = 16 },
}

-- The first address of a chain repeats the sample's own, which is so used only if the chain has none.
local LEAF = {
  ("markers = if not (word1 >= %s) then 0 elseif not (word2 >= %s) then 1 else 2 end"):format(
    FIRST_MARKER,
    FIRST_MARKER
  ),
  "leaf = if markers == 0 then word1 elseif markers == 1 then word2 else word3 end",
  "leaf = if leaf < " .. FIRST_MARKER .. " then leaf end",
  "word = if markers == 1 then word1 else word2 end",
  ("mode = if leaf and markers > 0 then %s else misc & 7 end"):format(MODE_OF),
  "address = leaf or address",
  "callers = sub(chain, 8 * markers + (if leaf then 9 else 1 end))",
}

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

---Each sample's innermost address is its leaf, and the rest of its chain are its callers.
---@param trace lutra.Trace
---@param samples lutra.Table
---@return lutra.Table # for each: the numbers of its `chain` of callers and of the `place` of its leaf
---@return lutra.Table # the chains: version, mode, callers
---@return lutra.Table # the places: version, mode, address
local function split(trace, samples)
  local rows = mappings
    .with_versions(trace, samples:select("ts", "pid", "misc", "address", "chain"))
    :match("chain", START)
    :with(LEAF)
    :drop "raw"
  local chain_numbers, chains = numbered(rows, { "version", "mode", "callers" })
  local leaves, places = numbered(rows, PLACE)
  return chain_numbers:select("chain = number"):beside(leaves:select "place = number"),
    chains,
    places
end

---@param chains lutra.Table # version, mode, callers
---@return lutra.Table # a row for each caller, the innermost first: chain, version, mode, address
local function addresses_in(chains)
  local words = chains
    :with("chain = row()")
    :explode("callers", WORD)
    :select("chain", "version", "mode", "word")
    :drop "raw"
  return words
    :over("chain", ("mode = last(if word >= %s then %s end) or mode"):format(FIRST_MARKER, MODE_OF))
    :where("word < " .. FIRST_MARKER)
    :rename { address = "word" }
end

---@param chains lutra.Table
---@return lutra.Table # a row for each caller, the outermost first: its `chain`, and the number of its `place`
---@return lutra.Table # the places
local function callers_of(chains)
  local addresses = addresses_in(chains)
  local numbers, places = numbered(addresses, PLACE)
  local rows = addresses:select("chain"):beside(numbers:select "place = number")
  return rows:pick(rows, ("%d - row()"):format(#rows + 1)), places
end

---@param trace lutra.Trace
---@param places lutra.Table # version, mode, address
---@return lutra.Table # for each: the number of its function as `named`; whether it `is_user`, and `is_unmapped`
---@return lutra.Table # the functions: name, module, kind
local function functions_at(trace, places)
  local found = with_names(trace, places)
  local numbers, functions = numbered(found, { "name", "module", "kind" })
  local columns =
    { "named = number", "is_user = mode == $user", "is_unmapped = is_user and not module" }
  return found:beside(numbers):select(columns, MODES), functions
end

---@param callers lutra.Table # from `callers_of`, with the columns of `functions_at`
---@return lutra.Table # parent, named: a tree with a node for each path of functions
---@return lutra.Table # for each `chain`: its innermost node as `parent`, the number of `callers`, and what its root is
local function tree_of(callers)
  local rows =
    callers:with("parent = if chain[row() - 1] == chain then row() - 1 end"):paths "named"
  local nodes = rows:select("node", "named", "parent"):distinct "node"
  local chains = rows:group("chain", { "root = first(row())", "innermost = last(row())" })
  return nodes:select("named"):beside(rows:select("parent = node"):pick(nodes, "parent")),
    chains
      :select("chain", "callers = innermost - root + 1")
      :beside(rows:select("parent = node"):pick(chains, "innermost"))
      :beside(
        rows
          :select("has_user_root = is_user", "has_unmapped_root = is_unmapped")
          :pick(chains, "root")
      )
end

---@param trace lutra.Trace
---@param samples lutra.Table # with `attribute`, and the columns of its chain and its leaf
---@return lutra.Table # the `flaw` of each
local function flaws_of(trace, samples)
  local seen = samples:group(
    "attribute",
    { "most_callers = max(callers)", "has_user_callers = count(has_user_root) > 0" }
  )
  local by_event = events.listed(trace):with("attribute = row()"):join(seen, "attribute"):select({
    "lacks_callers = not (has_chain or most_callers) or (omits_user_frames and not has_user_callers)",
    "limit = max_stack or (if most_callers + 1 == $usual then $usual end)",
  }, { usual = USUAL_MAX_STACK })
  return samples
    :beside(by_event:pick(samples, "attribute"))
    :with({
      "is_cut = (callers or 0) + 1 == limit",
      "is_broken = if callers then has_unmapped_root else is_unmapped end",
    })
    :select "flaw = if lacks_callers then 'no callers' elseif is_cut then 'cut' elseif is_broken then 'broken' end"
end

---@param trace lutra.Trace
---@param samples lutra.Table # in order of time, with attribute, misc, ts, pid, address and chain
---@return lutra.Table # `stack_frames`, as the model takes it
---@return lutra.Table # for each sample, its `frame` and its `flaw`
return function(trace, samples)
  local rows, chains, leaf_places = split(trace, samples)
  local callers, caller_places = callers_of(chains)
  local places, functions = functions_at(trace, leaf_places:concat(caller_places))
  local tree, roots = tree_of(callers:beside(places:pick(callers, "place + " .. #leaf_places)))

  rows =
    rows:join(roots, "chain"):beside(places:pick(rows, "place")):beside(samples:select "attribute")
  local numbers, leaves = numbered(rows, { "parent", "named" })
  local frames = tree:concat(leaves)
  local has_address = leaf_places:select("address"):pick(rows, "place")
  return frames:select("parent"):beside(functions:pick(frames, "named")),
    numbers
      :beside(has_address)
      :select({ "frame = if address then $callers + number end" }, { callers = #tree })
      :beside(flaws_of(trace, rows):drop "raw")
end
