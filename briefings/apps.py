from django.apps import AppConfig


class BriefingsConfig(AppConfig):
    name = "briefings"

    def ready(self) -> None:
        from briefings.trust import reviews
        from governance.policy import agent_settings
        from memory.writing.revising import FOLLOWERS
        from skills.outcomes.reporting import AFTER_REPORT

        FOLLOWERS.append(reviews.follow)
        AFTER_REPORT.append(reviews.review_soon)
        agent_settings.on_change = reviews.review_everyone
