"""A coordinating agent's records: state, roster, events, alerts, performance and failures."""
