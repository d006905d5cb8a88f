"""The settings that follow a method's name, as in "mrf:form=boolean,alpha=0.2"."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from vidence.common.errors import InvalidInput


class MethodOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, method: str, settings: Mapping[str, str]) -> Self:
        try:
            return cls.model_validate(dict(settings))
        except ValidationError as error:
            problem = error.errors()[0]
            setting = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields) or "none"
                raise InvalidInput(
                    f"The method '{method}' has no setting '{setting}'. It has: {known}."
                ) from None
            raise InvalidInput(
                f"The setting '{setting}' of '{method}' is not valid: {problem['msg']}."
            ) from None
