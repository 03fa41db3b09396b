-- The manual's other name for `lutra.models.kernel.threads`.
return require "lutra.models.kernel.threads"
