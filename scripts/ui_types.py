"""Print the API's OpenAPI description, from which openapi-typescript makes the page's types."""

import json

from agent_hub.api import features
from agent_hub.api.openapi import describe

print(json.dumps(describe(features.all_routes(), features.all_events())))
