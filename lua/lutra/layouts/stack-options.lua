-- The options with which a command chooses among sampled stacks, as its help shows them.

---@param own table[] # a command's other options
---@return table[] # these, and then those
return function(own)
  return {
    { "--slice", value = "NAME", help = "only what ran inside the slices of this name" },
    {
      "--event",
      value = "NAME",
      help = "the sampled event (default: a clock or cycles, or else the commonest)",
    },
    { "--off-cpu", type = "flag", help = "where threads waited, in place of where they ran" },
    table.unpack(own),
  }
end
