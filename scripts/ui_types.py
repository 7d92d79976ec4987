"""Print the API's OpenAPI description, from which openapi-typescript makes the page's types."""

import json

from agent_hub.api.http import features
from agent_hub.api.http.openapi import describe

print(json.dumps(describe(features.all_routes(), features.all_events())))
