"""Why a record got its decision, why not another, and what to ask next."""
