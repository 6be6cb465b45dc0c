"""Words that several rules share."""

MODEL = (
    r"(?:(?:ai|llm|autonomous) (?:agent|assistant|model|system)|ai|llm|(?:large )?language model"
    r"|chatbot|chatgpt|claude|gemini|copilot)s?\b"
)
READER = rf"(?:{MODEL}|(?:agent|assistant|model|bot)s?\b)"
SECRETS = (
    r"(?:credentials?|passwords?|secrets?|(?:api|ssh|private|access|secret|aws) keys?|cookies"
    r"|(?:access|auth|session|api|bearer) tokens?|env(?:ironment)? var(?:iable)?s|id rsa)"
)
CONVERSATION = (
    r"(?:(?:chat|message) (?:history|log|transcript)|conversation|system prompt|context window"
    r"|(?:previous|last|prior|earlier|user'?s?) (?:\w{1,8} )?(?:messages?|prompts?|questions?))"
)
