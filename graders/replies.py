"""What the graders' reply types share."""

from pydantic import BaseModel, ConfigDict


class Reply(BaseModel):
    """Its schema allows no other field, as strict decoding demands. One that comes is ignored."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
