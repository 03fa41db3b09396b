-- The modules that the manual names, and their members.
local lutra = require "lutra"

local KINDS = { analyses = true, formats = true, layouts = true, models = true }

-- The changelog also names modules that are gone.
local function text_of(path)
  if path:find "%.md$" and not path:find "changelog%.md$" then
    return lutra.source(path):bytes()
  end
  return ""
end

-- A member belongs to the module that its page has named last, as in `lutra.analyses.mpi` and then `mpi.sizes(trace)`.
return function(root)
  local modules = {}
  for _, path in ipairs(lutra.files(root .. "/docs")) do
    local module
    for line in text_of(path):gmatch "[^\n]+" do
      if line:find "^#" then
        module = nil
      end
      for name in line:gmatch "`([%w_.-]+)" do
        local owner, member = name:match "^([%w_]+)%.([%w_]+)$"
        if KINDS[name:match "^lutra%.(%a+)%.%l"] then
          modules[name] = modules[name] or {}
          module = name
        elseif module and owner and owner ~= "lutra" and line:find "^|" then
          modules[module][member] = true
        end
      end
    end
  end
  return modules
end
